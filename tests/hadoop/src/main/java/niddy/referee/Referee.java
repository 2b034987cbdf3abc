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
 * to write the answer to. Each line of output is how many milliseconds that scenario's steps took.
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
      long took = new Player(scenario, new ConfigFolder(configFolder), answer).play();
      Files.writeString(Path.of(paths[1]), answer.text());
      System.out.println(took);
    }
  }
}
