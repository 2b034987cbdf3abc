package niddy.referee;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import niddy.referee.Scenario.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.api.records.ResourceOption;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.event.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;

/** Plays one scenario. A step that names something absent does nothing. */
final class Player {
  private final Scenario scenario;
  private final ConfigFolder folder;
  private final Answer answer;
  private final Cluster cluster;
  private final Masters masters;
  private final Manager.Store store = new Manager.Store();
  private final Map<String, String> files;
  private Threads threads;
  private boolean placesOnManyNodes;
  private int joined;
  private int restarts;

  Player(Scenario scenario, ConfigFolder folder, Answer answer) {
    this.scenario = scenario;
    this.folder = folder;
    this.answer = answer;
    files = new HashMap<>(scenario.setup().files());
    cluster = new Cluster(answer);
    masters = new Masters(cluster, scenario.setup());
  }

  /** Returns how many nanoseconds the scheduler took. An exception from Hadoop ends the scenario. */
  long play() throws IOException {
    VirtualClock.now = 0;
    Corrections.cluster = cluster;
    folder.replace(files);
    try {
      start();
      for (Step step : scenario.steps()) {
        answer.step++;
        if (threads != null) threads.runUntil(step.at());
        // Within a millisecond, periodic work comes after nodes have joined and apps are submitted.
        cluster.timers.runUntil(step instanceof AddNode || step instanceof Submit ? step.at() - 1 : step.at());
        VirtualClock.now = step.at();
        play(step);
        cluster.settle();
      }
    } catch (Exception failure) {
      answer.say(answer.step == 0 ? "invalid" : "crash", describe(failure));
    }
    return cluster.stopwatch.nanos();
  }

  /** The heap once the referee has dropped its own lists of containers. */
  long liveHeap() {
    cluster.tasks.clear();
    cluster.taken.clear();
    cluster.nodes.values().forEach(node -> node.running.clear());
    return Stopwatch.liveHeap();
  }

  void stop() {
    if (threads != null) threads.release();
    if (cluster.manager != null) cluster.manager.scheduler.stop();
  }

  private static String describe(Throwable failure) {
    while (failure.getCause() != null) failure = failure.getCause();
    if (failure instanceof LinkageError broken) throw broken; // The referee's fault, not an answer.
    String place = Arrays.stream(failure.getStackTrace()).filter(frame -> !frame.getClassName().startsWith("java."))
        .findFirst().map(frame -> frame.getFileName() + ":" + frame.getLineNumber()).orElse("");
    return failure.getClass().getSimpleName() + " " + place + " " + String.valueOf(failure.getMessage()).replaceAll("\\s+", " ");
  }

  private void start() throws Exception {
    Configuration conf = folder.load();
    conf.setBoolean("yarn.scheduler.capacity.schedule-asynchronously.enable", scenario.setup().threads());
    cluster.manager = new Manager(scenario.setup(), conf, store, restarts);
    if (scenario.setup().threads()) threads = new Threads(cluster);
    cluster.timers = new Timers(cluster);
    placesOnManyNodes = cluster.manager.scheduler instanceof CapacityScheduler capacity && capacity.isMultiNodePlacementEnabled();
  }

  private void play(Step step) throws Exception {
    if (step instanceof Heartbeat beat) heartbeat(beat);
    else if (step instanceof Sweep sweep) sweep(sweep);
    else if (step instanceof Allocate allocate) masters.allocate(allocate);
    else if (step instanceof Submit submit) masters.submit(submit);
    else if (step instanceof Unregister unregister) masters.unregister(unregister.app());
    else if (step instanceof StopMaster stop) masters.stopMaster(stop.app(), stop.status());
    else if (step instanceof Expire expire) masters.expire(expire.app());
    else if (step instanceof Kill kill) masters.kill(kill.app());
    else if (step instanceof Move move) masters.move(move.app(), move.queue());
    else if (step instanceof Prioritize change) masters.prioritize(change.app(), change.priority());
    else if (step instanceof AddNode add) addNode(add);
    else if (step instanceof RemoveNode remove) removeNode(cluster.nodes.remove(remove.node()));
    else if (step instanceof ResizeNode resize) resizeNode(cluster.nodes.get(resize.node()), resize.size());
    else if (step instanceof RelabelNode relabel) relabelNode(cluster.nodes.get(relabel.node()), relabel.label());
    else if (step instanceof Reload reload) reload(reload);
    else if (step instanceof Restart) restart();
    else if (step instanceof StartClock) cluster.stopwatch.reset();
    else if (step instanceof Look) answer.sayChanges(new Figures(cluster, scenario.setup()).read());
  }

  /** Each number chooses, modulo their count, one of the tasks that are not yet chosen. */
  static List<Task> pick(List<Task> tasks, int[] numbers) {
    if (numbers == null) return List.of();
    List<Task> rest = new ArrayList<>(tasks.stream().filter(task -> !task.master()).toList());
    List<Task> chosen = new ArrayList<>();
    for (int number : numbers) if (!rest.isEmpty()) chosen.add(rest.remove(number % rest.size()));
    return chosen;
  }

  private void heartbeat(Heartbeat step) {
    Node node = cluster.nodes.get(step.node());
    if (node == null) return;
    for (Task task : pick(node.running, step.end())) node.stop(task, 0);
    for (int[] name : step.endNamed() == null ? new int[0][] : step.endNamed()) {
      node.running.stream().filter(task -> task.app() == name[0] && task.number() == name[1]).findFirst()
          .ifPresent(task -> node.stop(task, 0));
    }
    heartbeat(node);
  }

  private void heartbeat(Node node) {
    cluster.schedule(new NodeUpdateSchedulerEvent(node.record));
    cluster.settle();
    cluster.watchReservations(placesOnManyNodes ? cluster.nodes.values() : List.of(node));
  }

  private void sweep(Sweep step) throws Exception {
    Node[] nodes = cluster.nodes.values().toArray(Node[]::new);
    if (nodes.length == 0) return;
    long zero = step.at() - step.first() * step.interval() / nodes.length;
    for (long beat = step.first(); beat < step.first() + step.count(); beat++) {
      long at = zero + beat * step.interval() / nodes.length;
      cluster.timers.runUntil(at);
      VirtualClock.now = at;
      heartbeat(nodes[(int) (beat % nodes.length)]);
    }
  }

  private void addNode(AddNode step) throws IOException {
    Node node = new Node(step.node(), ++joined, step.rack(), scenario.setup().resource(step.size()), step.label());
    if (cluster.nodes.putIfAbsent(step.node(), node) == null) register(node);
  }

  private void register(Node node) throws IOException {
    if (node.label != null) cluster.manager.label(node.id, node.label);
    cluster.manager.events.clear(); // That a label waits for a node yet to join is no news for the scheduler.
    var reports = node.register(cluster.manager.context);
    cluster.manager.scheduler.handle(new NodeAddedSchedulerEvent(node.record, reports));
    cluster.settle();
  }

  private void removeNode(Node node) {
    if (node == null) return;
    cluster.manager.context.getRMNodes().remove(node.id);
    cluster.manager.scheduler.handle(new NodeRemovedSchedulerEvent(node.record));
    cluster.watchReservations(List.of(node));
  }

  private void resizeNode(Node node, long[] size) {
    if (node == null) return;
    node.size = scenario.setup().resource(size);
    cluster.manager.scheduler.handle(new NodeResourceUpdateSchedulerEvent(node.record, ResourceOption.newInstance(node.size, -1)));
  }

  private void relabelNode(Node node, String label) throws IOException {
    if (node == null) return;
    node.label = label;
    cluster.manager.label(node.id, label);
  }

  private void reload(Reload step) throws IOException {
    folder.update(step.files());
    Manager manager = cluster.manager;
    Object before = manager.scheduler instanceof FairScheduler fair ? fair.getAllocationConfiguration() : null;
    boolean loaded;
    try {
      manager.scheduler.reinitialize(folder.load(), manager.context);
      // Fair keeps its failures to itself.
      loaded = !(manager.scheduler instanceof FairScheduler fair) || fair.getAllocationConfiguration() != before;
    } catch (IOException refused) {
      loaded = false;
    }
    answer.say("reload", loaded ? "accepted" : "refused");
    if (loaded) files.putAll(step.files());
    else folder.replace(files); // A restart starts from the files that are in force.
  }

  private void restart() throws Exception {
    cluster.manager.scheduler.stop();
    restarts++;
    start();
    cluster.watchReservations(cluster.nodes.values());
    cluster.tasks.values().removeIf(task -> !task.node().running.contains(task));
    cluster.taken.values().forEach(tasks -> tasks.removeIf(task -> !task.node().running.contains(task)));
    cluster.manager.apps.recover(store.loadState());
    cluster.settle();
    for (Node node : cluster.nodes.values()) register(node);
  }
}
