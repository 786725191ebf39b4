import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import org.apache.flink.table.functions.ScalarFunction;

/**
 * Watches a join's output. Each second it adds a line to a file: the time, the rows so far, those
 * that found no match, and the longest gap between two. Another line tells when it first saw each
 * version of the key 0.
 */
public final class Probe extends ScalarFunction {
  private static final long serialVersionUID = 1L;

  private transient PrintStream out;
  private long rows;
  private long unmatched;
  private long newest;
  private long lastMillis;
  private long longestGapMillis;

  public Boolean eval(String file, Long key, Long version, String cell, Integer tier)
      throws IOException {
    long now = System.currentTimeMillis();
    if (out == null) {
      out = new PrintStream(file, StandardCharsets.UTF_8);
      lastMillis = now;
    }
    rows++;
    longestGapMillis = Math.max(longestGapMillis, now - lastMillis);
    if (version == null || cell == null || tier != key % 100) {
      unmatched++;
    } else if (key == 0 && version > newest) {
      newest = version;
      out.println("seen " + now + " " + version);
    }
    if (now / 1000 != lastMillis / 1000) {
      out.println("second " + now + " " + rows + " " + unmatched + " " + longestGapMillis);
      longestGapMillis = 0;
    }
    lastMillis = now;
    return true;
  }

  @Override
  public boolean isDeterministic() {
    return false;
  }
}
