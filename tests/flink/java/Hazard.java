import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.table.functions.ScalarFunction;

/** Passes a number on after a pause. If the file exists, it removes that and fails its task. */
public final class Hazard extends ScalarFunction {
  private static final long serialVersionUID = 1L;

  public Long eval(Long value, String file, Integer pauseMicros) throws IOException {
    LockSupport.parkNanos(pauseMicros * 1000L);
    if (Files.deleteIfExists(Path.of(file))) {
      throw new IOException("a failure that the test asked for");
    }
    return value;
  }

  @Override
  public boolean isDeterministic() {
    return false;
  }
}
