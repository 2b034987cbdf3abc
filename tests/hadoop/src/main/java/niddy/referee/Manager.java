package niddy.referee;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.metrics2.impl.MetricsSystemImpl;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.security.Groups;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.LocalConfigurationProvider;
import org.apache.hadoop.yarn.ams.ApplicationMasterServiceProcessor;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.event.Dispatcher;
import org.apache.hadoop.yarn.event.Event;
import org.apache.hadoop.yarn.event.EventHandler;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.api.ContainerType;
import org.apache.hadoop.yarn.server.resourcemanager.*;
import org.apache.hadoop.yarn.server.resourcemanager.ahs.RMApplicationHistoryWriter;
import org.apache.hadoop.yarn.server.resourcemanager.metrics.NoOpSystemMetricPublisher;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.server.resourcemanager.placement.PlacementManager;
import org.apache.hadoop.yarn.server.resourcemanager.recovery.MemoryRMStateStore;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.AMLivelinessMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.monitor.RMAppLifetimeMonitor;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.ContainerAllocationExpirer;
import org.apache.hadoop.yarn.server.resourcemanager.rmcontainer.RMContainer;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.AllocationTagsManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.constraint.MemoryPlacementConstraintManager;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.placement.MultiNodeSortingManager;
import org.apache.hadoop.yarn.server.resourcemanager.security.*;
import org.apache.hadoop.yarn.server.security.ApplicationACLsManager;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * One life of Hadoop's ResourceManager: its scheduler and its application and attempt state
 * machines, with no thread, socket or token. What they send each other waits in {@link #events}.
 */
final class Manager {
  final Configuration conf;
  final AbstractYarnScheduler<?, ?> scheduler;
  final RMContextImpl context;
  final Apps apps;
  final ApplicationMasterServiceProcessor masters;

  final List<Event<?>> events = new ArrayList<>();
  /** Containers granted or recovered since the caller last cleared this. */
  final List<ContainerId> started = new ArrayList<>();
  /** When each application that has a lifetime is killed. */
  final Map<ApplicationId, Long> lifetimes = new TreeMap<>();

  private final Dispatcher dispatcher = new Collector();
  private long proposalsAt;
  private int proposals;

  Manager(Scenario.Setup setup, Configuration conf, Store store, long epoch) throws IOException, ReflectiveOperationException {
    this.conf = conf;
    resetStaticState();
    scheduler = setup.policy().equals("fair") ? new FairScheduler() : new CapacityScheduler();
    context = newContext(epoch);
    store.setRMDispatcher(dispatcher);
    context.setStateStore(store);
    addMonitors();
    addLabels(setup.labels());
    var sorter = new MultiNodeSortingManager<SchedulerNode>();
    sorter.setRMContext(context);
    context.setMultiNodeSortingManager(sorter);
    if (scheduler instanceof CapacityScheduler capacity) capacity.setConf(conf);
    scheduler.setRMContext(context);
    scheduler.init(conf);
    sorter.init(conf);
    sorter.start(); // With a sorting interval of 0 this starts no thread.
    apps = new Apps();
    var processor = Class.forName(RMContext.class.getPackageName() + ".DefaultAMSProcessor").getDeclaredConstructor();
    processor.setAccessible(true);
    masters = (ApplicationMasterServiceProcessor) processor.newInstance();
    masters.init(context, null);
  }

  /** Metrics feed decisions, so nothing of the last scenario may remain. Resource types cannot change. */
  private void resetStaticState() {
    QueueMetrics.clearQueueMetrics();
    ClusterMetrics.destroy();
    DefaultMetricsSystem.shutdown();
    DefaultMetricsSystem.setInstance(new MetricsSystemImpl());
    YarnAuthorizationProvider.destroy();
    ResourceUtils.resetResourceTypes(new Configuration(conf));
    Groups.getUserToGroupsMappingServiceWithLoadedConfiguration(conf);
    UserGroupInformation.setConfiguration(conf);
  }

  private RMContextImpl newContext(long epoch) {
    RMContextImpl context = new RMContextImpl() {
      @Override public String getAppProxyUrl(Configuration unused, ApplicationId app) { return ""; }
      @Override public long getEpoch() { return epoch; }
      @Override public boolean isWorkPreservingRecoveryEnabled() { return true; }
      @Override public Dispatcher getDispatcher() { return dispatcher; }
      @Override public ResourceScheduler getScheduler() { return scheduler; }
    };
    context.setYarnConfiguration(conf);
    context.setConfigurationProvider(new LocalConfigurationProvider());
    context.setRMApplicationHistoryWriter(new RMApplicationHistoryWriter() {
      @Override public void containerStarted(RMContainer proposed) { countProposal(); }
    });
    context.setSystemMetricsPublisher(new NoOpSystemMetricPublisher());
    context.setPlacementConstraintManager(new MemoryPlacementConstraintManager());
    context.setQueuePlacementManager(new PlacementManager());
    context.setAllocationTagsManager(new AllocationTagsManager(context) {
      @Override public void addContainer(NodeId node, ContainerId id, Set<String> tags) { started.add(id); }
    });
    RMActiveServiceContext services = context.getActiveServiceContext();
    Private.call(services, "setContainerTokenSecretManager", new RMContainerTokenSecretManager(conf) {
      @Override
      public Token createContainerToken(ContainerId id, int version, NodeId node, String user, Resource size,
          Priority priority, long time, LogAggregationContext logs, String label, ContainerType type,
          ExecutionType execution, long request, Set<String> tags) { return null; }
    });
    Private.call(services, "setNMTokenSecretManager", new NMTokenSecretManagerInRM(conf) {
      @Override public NMToken createAndGetNMToken(String user, ApplicationAttemptId attempt, Container on) { return null; }
    });
    Private.call(services, "setAMRMTokenSecretManager", new AMRMTokenSecretManager(conf, context) {
      @Override
      public org.apache.hadoop.security.token.Token<AMRMTokenIdentifier> createAndGetAMRMToken(ApplicationAttemptId attempt) {
        return null;
      }
    });
    return context;
  }

  /** Capacity can propose, for ever, a container that its own commit refuses. */
  private void countProposal() {
    proposals = proposalsAt == VirtualClock.now ? proposals + 1 : 1;
    proposalsAt = VirtualClock.now;
    if (proposals > 1_000_000) throw new IllegalStateException("this heartbeat never ends");
  }

  /** Silence is a step of the scenario, so no monitor is started. */
  private void addMonitors() {
    RMActiveServiceContext services = context.getActiveServiceContext();
    Private.call(services, "setAMLivelinessMonitor", new AMLivelinessMonitor(dispatcher));
    Private.call(services, "setAMFinishingMonitor", new AMLivelinessMonitor(dispatcher));
    Private.call(services, "setContainerAllocationExpirer", new ContainerAllocationExpirer(dispatcher));
    context.setRMAppLifetimeMonitor(new RMAppLifetimeMonitor(context) {
      @Override public void registerApp(ApplicationId app, ApplicationTimeoutType type, long at) { lifetimes.put(app, at - VirtualClock.EPOCH); }
      @Override public void unregisterApp(ApplicationId app, ApplicationTimeoutType type) { lifetimes.remove(app); }
    });
  }

  private void addLabels(Map<String, Boolean> exclusive) throws IOException {
    var labels = new RMNodeLabelsManager();
    labels.setRMContext(context);
    labels.init(conf);
    context.setNodeLabelManager(labels);
    for (var label : exclusive.entrySet()) {
      labels.addToCluserNodeLabels(List.of(NodeLabel.newInstance(label.getKey(), label.getValue())));
    }
  }

  void label(NodeId node, String label) throws IOException {
    context.getNodeLabelManager().replaceLabelsOnNode(new HashMap<>(Map.of(node, label == null ? Set.of() : Set.of(label))));
  }

  /** Hadoop's own admission: placement, validation, priority and ACLs. */
  final class Apps extends RMAppManager {
    Apps() {
      super(context, Manager.this.scheduler, new ApplicationMasterService(context, Manager.this.scheduler) {
        @Override public void registerAppAttempt(ApplicationAttemptId attempt) {}
        @Override public void unregisterAttempt(ApplicationAttemptId attempt) {}
      }, new ApplicationACLsManager(Manager.this.conf), Manager.this.conf);
    }

    void submit(ApplicationSubmissionContext submission, String user) throws YarnException {
      submitApplication(submission, VirtualClock.millis(), UserGroupInformation.createRemoteUser(user));
    }
  }

  /** Saves at once, on the caller's thread, and outlives a restart. */
  @SuppressWarnings("rawtypes")
  static final class Store extends MemoryRMStateStore {
    Store() {
      init(new Configuration(false));
    }

    @Override
    protected EventHandler getRMStateStoreEventHandler() {
      return rmStateStoreEventHandler;
    }
  }

  @SuppressWarnings("rawtypes")
  private final class Collector implements Dispatcher {
    private final EventHandler<Event> handler = events::add;

    @Override public EventHandler<Event> getEventHandler() { return handler; }
    @Override public void register(Class<? extends Enum> type, EventHandler unused) {}
  }
}
