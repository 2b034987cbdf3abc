package niddy.referee;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** The folder at the head of the class path, where Hadoop looks for its files. */
record ConfigFolder(Path path) {
  void replace(Map<String, String> files) throws IOException {
    for (File stale : path.toFile().listFiles()) Files.delete(stale.toPath());
    update(files);
  }

  void update(Map<String, String> files) throws IOException {
    for (var file : files.entrySet()) Files.writeString(path.resolve(Path.of(file.getKey()).getFileName()), file.getValue());
  }

  /** What the files say, less whatever would start a thread or reach beyond this folder. */
  Configuration load() {
    Configuration conf = new YarnConfiguration();
    conf.setBoolean("yarn.scheduler.capacity.schedule-asynchronously.enable", false);
    conf.set("yarn.scheduler.fair.allocation.file", "fair-scheduler.xml");
    conf.set("hadoop.security.authentication", "simple");
    conf.set("hadoop.security.group.mapping", "org.apache.hadoop.security.NullGroupsMapping");
    conf.set(YarnConfiguration.SCHEDULER_CONFIGURATION_STORE_CLASS, YarnConfiguration.FILE_CONFIGURATION_STORE);
    conf.set(YarnConfiguration.RM_CONFIGURATION_PROVIDER_CLASS, YarnConfiguration.DEFAULT_RM_CONFIGURATION_PROVIDER_CLASS);
    conf.setBoolean(YarnConfiguration.RM_HA_ENABLED, false);
    conf.setBoolean(YarnConfiguration.TIMELINE_SERVICE_ENABLED, false);
    // As in a simulation, the maximum allocation is the configured one: nodes never lower it.
    conf.setLong(YarnConfiguration.RM_WORK_PRESERVING_RECOVERY_SCHEDULING_WAIT_MS, Long.MAX_VALUE / 2);
    return conf;
  }
}
