package niddy.referee;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.log4j.Level;
import org.apache.log4j.LogManager;

/**
 * Plays scenarios until its input ends. Each line of input is a scenario's path, a tab, and the path
 * to write the answer to. Each line of output is the nanoseconds that the scheduler took and, if the
 * scenario is a benchmark, the bytes that Hadoop then held.
 */
public final class Referee {
  private Referee() {}

  public static void serve(Path configFolder) throws IOException {
    LogManager.getLoggerRepository().setThreshold(Level.OFF);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String request; (request = requests.readLine()) != null; ) {
      String[] paths = request.split("\t");
      Scenario scenario = Scenario.read(Path.of(paths[0]));
      Answer answer = new Answer(scenario.setup());
      boolean timed = scenario.steps().stream().anyMatch(Scenario.StartClock.class::isInstance);
      long heapBefore = timed ? Stopwatch.liveHeap() : 0;
      Player player = new Player(scenario, new ConfigFolder(configFolder), answer);
      long took = player.play();
      Files.writeString(Path.of(paths[1]), answer.takeText());
      System.out.println(took + " " + (timed ? player.liveHeap() - heapBefore : 0));
      player.stop();
    }
  }
}
