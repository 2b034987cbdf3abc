package niddy.referee;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Resource;

/** What Hadoop decided, one fact a line. tests/parity/src/answer.rs defines the format. */
final class Answer {
  /** The step that is being played, from 1. Loading the configuration is step 0. */
  int step;

  private final Scenario.Setup setup;
  private final Set<String> patches = new HashSet<>();
  private StringBuilder lines = new StringBuilder();
  private Map<String, String> figures = new HashMap<>();

  Answer(Scenario.Setup setup) {
    this.setup = setup;
  }

  void say(Object... words) {
    lines.append(step).append(' ').append(VirtualClock.now);
    for (Object word : words) lines.append(' ').append(word instanceof Resource size ? text(size) : word);
    lines.append('\n');
  }

  /** Whether the scenario is played on patched Hadoop. If so, says once that this patch acted. */
  boolean patch(String name) {
    if (setup.patched() && patches.add(name)) say("patch", name);
    return setup.patched();
  }

  String text(Resource size) {
    return setup.text(size);
  }

  /** Says the figures that differ from those of the last look. */
  void sayChanges(Map<String, String> now) {
    now.forEach((name, value) -> {
      if (!value.equals(figures.remove(name))) say(name, value);
    });
    figures.keySet().stream().sorted().forEach(name -> say(name, "none"));
    figures = new HashMap<>(now);
  }

  String takeText() {
    String text = lines.toString();
    lines = new StringBuilder();
    return text;
  }
}
