package niddy.referee;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.resourcemanager.monitor.capacity.TempQueuePerPartition;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.SchedulerApplicationAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FSQueue;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.resource.Resources;

/**
 * The figures that a look compares; those that are zero are left out. Only plain getters are used,
 * since reading Capacity's headroom or user limits would change its caches.
 */
final class Figures {
  private final Cluster cluster;
  private final Scenario.Setup setup;
  private final Map<String, String> figures = new TreeMap<>();

  Figures(Cluster cluster, Scenario.Setup setup) {
    this.cluster = cluster;
    this.setup = setup;
  }

  Map<String, String> read() {
    if (cluster.manager.scheduler instanceof FairScheduler fair) {
      for (FSQueue queue : fair.getQueueManager().getQueues()) readFair(queue, fair.getClusterResource());
    } else {
      readCapacity(((CapacityScheduler) cluster.manager.scheduler).getRootQueue());
    }
    cluster.manager.scheduler.getSchedulerApplications().forEach((id, app) -> readApp("app" + id.getId(), app.getCurrentAppAttempt()));
    if (cluster.timers.proportional != null) readLastRound();
    return figures;
  }

  private void readFair(FSQueue queue, Resource total) {
    figures.put("queue " + queue.getName(), "exists");
    put("used", queue.getName(), queue.getResourceUsage());
    put("guaranteed", queue.getName(), queue.getSteadyFairShare());
    put("maximum", queue.getName(), Resources.componentwiseMin(queue.getMaxShare(), total));
    put("share", queue.getName(), queue.getFairShare());
  }

  private void readCapacity(CSQueue queue) {
    figures.put("queue " + queue.getQueuePath(), "exists");
    List<String> partitions = new ArrayList<>(setup.labels().keySet());
    partitions.add("");
    for (String partition : partitions) {
      String name = name(queue.getQueuePath(), partition);
      put("used", name, queue.getQueueResourceUsage().getUsed(partition));
      put("guaranteed", name, queue.getEffectiveCapacity(partition));
      put("maximum", name, queue.getEffectiveMaxCapacity(partition));
    }
    if (queue.getChildQueues() != null) queue.getChildQueues().forEach(this::readCapacity);
  }

  private void readApp(String name, SchedulerApplicationAttempt attempt) {
    if (attempt instanceof FSAppAttempt fair) {
      put("share", name, fair.getFairShare());
      put("below-fair-share", name, Private.field(fair, "fairshareStarvation"));
      put("below-min-share", name, Private.field(fair, "minshareStarvation"));
    } else if (attempt != null) {
      long thousandths = Math.round(attempt.getResourceUsageReport().getQueueUsagePercentage() * 1000.0);
      if (thousandths != 0) figures.put("usage " + name, "" + thousandths);
    }
  }

  private void readLastRound() {
    Map<String, Map<String, TempQueuePerPartition>> round = Private.field(cluster.timers.proportional, "queueToPartitions");
    round.forEach((path, partitions) -> partitions.forEach((partition, queue) -> {
      put("ideal", name(path, partition), Private.field(queue, "idealAssigned"));
      put("to-take", name(path, partition), Private.field(queue, "toBePreempted"));
    }));
  }

  private static String name(String path, String partition) {
    return partition.isEmpty() ? path : path + "@" + partition;
  }

  private void put(String figure, String owner, Resource value) {
    String text = setup.text(value);
    if (text.chars().anyMatch(digit -> digit != '0' && digit != ':')) figures.put(figure + " " + owner, text);
  }
}
