package niddy.referee;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonSubTypes.Type;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.hadoop.yarn.api.records.Resource;

/** A scenario file. tests/parity/src/scenario.rs defines the format and says what each step means. */
record Scenario(Setup setup, List<Step> steps) {
  private static final ObjectMapper JSON = new ObjectMapper().setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE);

  static Scenario read(Path file) throws IOException {
    try (BufferedReader lines = Files.newBufferedReader(file)) {
      Setup setup = JSON.readValue(lines.readLine(), Setup.class);
      return new Scenario(setup, JSON.readerFor(Step.class).<Step>readValues(lines).readAll());
    }
  }

  /** A size lists memory, vcores and then {@code types}. {@code labels} says which are exclusive. */
  record Setup(String policy, List<String> types, Map<String, Boolean> labels, Map<String, String> files,
      boolean threads, boolean patched) {
    Resource resource(long[] size) {
      Resource resource = Resource.newInstance(size[0], (int) size[1]);
      for (int i = 2; i < size.length; i++) resource.setResourceValue(types.get(i - 2), size[i]);
      return resource;
    }

    String text(Resource resource) {
      StringJoiner text = new StringJoiner(":").add("" + resource.getMemorySize()).add("" + resource.getVirtualCores());
      types.forEach(type -> text.add("" + resource.getResourceValue(type)));
      return text.toString();
    }
  }

  @JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "do")
  @JsonSubTypes({
    @Type(name = "add-node", value = AddNode.class), @Type(name = "remove-node", value = RemoveNode.class),
    @Type(name = "resize-node", value = ResizeNode.class), @Type(name = "relabel-node", value = RelabelNode.class),
    @Type(name = "heartbeat", value = Heartbeat.class), @Type(name = "sweep", value = Sweep.class),
    @Type(name = "submit", value = Submit.class), @Type(name = "allocate", value = Allocate.class),
    @Type(name = "unregister", value = Unregister.class), @Type(name = "stop-master", value = StopMaster.class),
    @Type(name = "kill", value = Kill.class), @Type(name = "move", value = Move.class),
    @Type(name = "prioritize", value = Prioritize.class), @Type(name = "reload", value = Reload.class),
    @Type(name = "restart", value = Restart.class), @Type(name = "look", value = Look.class),
    @Type(name = "expire", value = Expire.class),
    @Type(name = "start-clock", value = StartClock.class),
  })
  interface Step {
    long at();
  }

  record AddNode(long at, String node, String rack, long[] size, String label) implements Step {}
  record RemoveNode(long at, String node) implements Step {}
  record ResizeNode(long at, String node, long[] size) implements Step {}
  record RelabelNode(long at, String node, String label) implements Step {}
  record Heartbeat(long at, String node, int[] end, int[][] endNamed) implements Step {}
  record Sweep(long at, int first, long count, long interval) implements Step {}
  record Submit(long at, int app, String queue, String user, String name, long[] master, Integer priority, String label,
      long lifetime, List<String> tags, boolean keepContainers, int attempts) implements Step {}
  record Allocate(long at, int app, List<Ask> asks, int[] release, List<String> avoid, List<String> forgive,
      boolean idle) implements Step {}
  record Ask(int priority, long id, String place, long[] size, int count, boolean strict, String label) {}
  record Unregister(long at, int app) implements Step {}
  record StopMaster(long at, int app, int status) implements Step {}
  record Expire(long at, int app) implements Step {}
  record Kill(long at, int app) implements Step {}
  record Move(long at, int app, String queue) implements Step {}
  record Prioritize(long at, int app, int priority) implements Step {}
  record Reload(long at, Map<String, String> files) implements Step {}
  record Restart(long at) implements Step {}
  record Look(long at) implements Step {}
  record StartClock(long at) implements Step {}
}
