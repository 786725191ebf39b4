package tarn.hudi;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.io.IOUtils;

/** What Java 8 lacks. */
final class Streams {
  private Streams() {}

  static byte[] readAll(InputStream in) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    IOUtils.copyBytes(in, bytes, 8192, false);
    return bytes.toByteArray();
  }
}
