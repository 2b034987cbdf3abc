import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/** A Flink job whose one task notes its container in a folder, and runs until there is a file "go". */
public class Hold extends RichMapFunction<Long, Long> {
  private static final long serialVersionUID = 1;

  private String folder;

  @Override
  public Long map(Long number) throws Exception {
    Files.writeString(Path.of(folder, "starts", "" + System.nanoTime()), System.getenv("CONTAINER_ID"));
    while (!Files.exists(Path.of(folder, "go"))) {
      Thread.sleep(500);
    }
    return number;
  }

  public static void main(String[] arguments) throws Exception {
    Hold hold = new Hold();
    hold.folder = arguments[0];
    StreamExecutionEnvironment flink = StreamExecutionEnvironment.getExecutionEnvironment();
    flink.fromSequence(1, 1).map(hold).sinkTo(new DiscardingSink<>());
    flink.execute("hold");
  }
}
