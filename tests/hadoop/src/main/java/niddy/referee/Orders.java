package niddy.referee;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.TempAppPerPartition;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;

/** The orders that {@link Rewrites} pins Hadoop to. They are niddy's, and docs/parity.md lists them. */
public final class Orders {
  /** A node's port is its place in the order of joining: see {@link Node}. */
  private static final Comparator<NodeId> JOINING = Comparator.comparingInt(NodeId::getPort);
  private static final Map<Object, Integer> APP_RANKS = new IdentityHashMap<>();

  private Orders() {}

  /** Nodes in order of joining. It is a HashMap because one of Hadoop's fields is declared as one. */
  public static <V> HashMap<NodeId, V> nodeMap() {
    return new NodeMap<>();
  }

  private static final class NodeMap<V> extends HashMap<NodeId, V> {
    private static final long serialVersionUID = 1;

    private Map<NodeId, V> sorted() {
      Map<NodeId, V> sorted = new TreeMap<>(JOINING);
      forEach(sorted::put);
      return Collections.unmodifiableMap(sorted);
    }

    @Override public Collection<V> values() { return sorted().values(); }
    @Override public Set<NodeId> keySet() { return sorted().keySet(); }
    @Override public Set<Entry<NodeId, V>> entrySet() { return sorted().entrySet(); }
  }

  /** The places of one ask: hosts by name, racks by name, then {@code *}. */
  public static <V> Map<String, V> placeMap() {
    Comparator<String> level = Comparator.comparingInt(place -> place.equals("*") ? 2 : place.startsWith("/") ? 1 : 0);
    return new ConcurrentSkipListMap<>(level.thenComparing(Comparator.naturalOrder()));
  }

  /** An insertion-ordered set, from the arguments of a HashSet constructor. */
  public static Set<Object> linkedSet(Object[] arguments) {
    return arguments.length == 0 ? new LinkedHashSet<>() : new LinkedHashSet<>((Collection<?>) arguments[0]);
  }

  /** After a refresh: children in the new file's order, then the dynamic ones as they were. */
  public static void asConfigured(List<CSQueue> children, CSQueue parsed) {
    List<String> paths = parsed.getChildQueues().stream().map(CSQueue::getQueuePath).toList();
    children.sort(Comparator.comparingInt(child -> {
      int place = paths.indexOf(child.getQueuePath());
      return place < 0 ? paths.size() : place;
    }));
  }

  /** Apps that wait for a running-app limit. Hadoop leaves equal start times to a heap. */
  public static <A extends SchedulerApplicationAttempt> Iterator<A> byStartTime(List<List<A>> lists) {
    Comparator<A> order = Comparator.comparingLong(SchedulerApplicationAttempt::getStartTime);
    return merge(lists, order.thenComparing(SchedulerApplicationAttempt::getApplicationId)).iterator();
  }

  /** Takes the least of the lists' heads, again and again. */
  private static <T> List<T> merge(Collection<List<T>> lists, Comparator<? super T> order) {
    List<ArrayDeque<T>> rests = new ArrayList<>(lists.stream().map(ArrayDeque::new).toList());
    List<T> merged = new ArrayList<>();
    for (rests.removeIf(ArrayDeque::isEmpty); !rests.isEmpty(); rests.removeIf(ArrayDeque::isEmpty)) {
      merged.add(Collections.min(rests, Comparator.comparing(ArrayDeque::peek, order)).poll());
    }
    return merged;
  }

  /** Dominant resource fairness: 0/0 counts as 0, where NaN would tie with everything. */
  public static void zeroNaN(double[] ratios) {
    for (int i = 0; i < ratios.length; i++) if (Double.isNaN(ratios[i])) ratios[i] = 0;
  }

  /** Clears NaN from memory's and vcores' shares, and names the dominant one of the two again. */
  public static int withoutNaN(ResourceInformation[] used, ResourceInformation[] cluster, double[] shares) {
    double[] plain = {(double) used[0].getValue() / cluster[0].getValue(), (double) used[1].getValue() / cluster[1].getValue()};
    zeroNaN(plain);
    zeroNaN(shares);
    return plain[1] > plain[0] ? 1 : 0;
  }

  /** The same for three or more types. Each row starts with the type's share of the cluster. */
  public static int withoutNaN(float[][] rows) {
    int dominant = 0;
    for (int type = 0; type < rows.length; type++) {
      for (int i = 0; i < rows[type].length; i++) if (Float.isNaN(rows[type][i])) rows[type][i] = 0;
      if (rows[type][0] > rows[dominant][0]) dominant = type;
    }
    return dominant;
  }

  /** Oldest first, except that a container comes after every one whose queue may preempt its own. */
  public static void byQueuePriority(List<RMContainer> containers, Object selector) {
    List<RMContainer> rest = new ArrayList<>(containers);
    rest.sort(Comparator.comparingLong(RMContainer::getCreationTime));
    containers.clear();
    while (!rest.isEmpty()) {
      RMContainer next = rest.stream().filter(candidate -> rest.stream().noneMatch(other ->
          (Boolean) Private.call(selector, "preemptionAllowed", other.getQueueName(), candidate.getQueueName())))
          .findFirst().orElseThrow();
      rest.remove(next);
      containers.add(next);
    }
  }

  /**
   * Intra-queue preemption in fair order, which is not transitive when users tie: each user's apps
   * keep their order, and those lists are merged by the users' use, then by application id.
   */
  public static void rankApps(PriorityQueue<TempAppPerPartition> heap) {
    APP_RANKS.clear();
    Comparator<? super TempAppPerPartition> hadoops = heap.comparator();
    Map<String, List<TempAppPerPartition>> byUser = new LinkedHashMap<>();
    heap.forEach(app -> byUser.computeIfAbsent(app.getUser(), user -> new ArrayList<>()).add(app));
    byUser.values().forEach(apps -> apps.sort(hadoops));
    List<TempAppPerPartition> ranked = merge(byUser.values(), (a, b) -> hadoops.compare(a, b) < 0 ? -1
        : hadoops.compare(b, a) < 0 ? 1 : a.getApplicationId().compareTo(b.getApplicationId()));
    ranked.forEach(app -> APP_RANKS.put(app, APP_RANKS.size()));
    heap.clear();
    heap.addAll(ranked);
  }

  public static boolean isRanked(Object app) {
    return APP_RANKS.containsKey(app);
  }

  public static int compareRanks(Object first, Object second) {
    return APP_RANKS.get(first).compareTo(APP_RANKS.get(second));
  }
}
