package niddy.referee;

import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.net.NodeBase;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.server.api.protocolrecords.NMContainerStatus;
import org.apache.hadoop.yarn.server.resourcemanager.RMContext;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNode;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.RMNodeImpl;
import org.apache.hadoop.yarn.server.resourcemanager.rmnode.UpdatedContainerInfo;

/** A NodeManager: what runs on it, and the news for its next heartbeat. */
final class Node {
  final NodeId id;
  /** In the order in which they started. */
  final List<Task> running = new ArrayList<>();
  Resource size;
  String label;
  /** The ResourceManager's record of this node. */
  RMNode record;
  /** The reservation that the answer last named. */
  String reservation;

  private final String rack;
  private List<ContainerStatus> launched = new ArrayList<>();
  private List<ContainerStatus> ended = new ArrayList<>();

  /** The port counts the nodes that have joined, which is how {@link Orders} knows their order. */
  Node(String host, int port, String rack, Resource size, String label) {
    this.id = NodeId.newInstance(host, port);
    this.rack = rack;
    this.size = size;
    this.label = label;
  }

  /** Makes a new record, and reports what runs here. News that was not yet sent is lost. */
  List<NMContainerStatus> register(RMContext context) {
    launched.clear();
    ended.clear();
    reservation = null;
    record = new RMNodeImpl(id, context, id.getHost(), id.getPort(), 8042, new NodeBase(id.getHost(), rack), size, "") {
      @Override public NodeState getState() { return NodeState.RUNNING; }
      @Override public Resource getTotalCapability() { return size; }
      @Override public List<UpdatedContainerInfo> pullContainerUpdates() { return takeNews(); }
    };
    context.getRMNodes().put(id, record);
    return running.stream().map(Task::container).map(container -> NMContainerStatus.newInstance(container.getId(), 0,
        ContainerState.RUNNING, container.getResource(), "", 0, container.getPriority(), VirtualClock.millis(),
        label == null ? "" : label, ExecutionType.GUARANTEED, container.getAllocationRequestId())).toList();
  }

  void start(Task task) {
    running.add(task);
    launched.add(ContainerStatus.newInstance(task.container().getId(), ContainerState.RUNNING, "", 0));
  }

  /** Does nothing unless the task runs here. */
  void stop(Task task, int status) {
    if (running.remove(task)) ended.add(ContainerStatus.newInstance(task.container().getId(), ContainerState.COMPLETE, "", status));
  }

  private List<UpdatedContainerInfo> takeNews() {
    if (launched.isEmpty() && ended.isEmpty()) return List.of();
    var news = List.of(new UpdatedContainerInfo(launched, ended, List.of()));
    launched = new ArrayList<>();
    ended = new ArrayList<>();
    return news;
  }
}
