package tarn.hudi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * On S3 the head is one object, replaced on condition of its version. It lists the last steps, so
 * that a writer whose answer was lost can tell whether it won.
 */
final class S3Store implements Store {
  private static final String HEAD = OWN + "head.txt";
  private static final int STEPS_KEPT = 200;
  private static final int NOT_FOUND = 404;
  private static final int REFUSED = 412;
  private static final byte[] NOTHING = new byte[0];
  private static final Map<String, String> PLAIN = Collections.emptyMap();

  private final S3Client client;

  S3Store(Path table, Configuration hadoop) throws IOException {
    client = new S3Client(table, hadoop);
  }

  @Override
  public Head head() throws IOException {
    S3Client.Reply reply = client.send("GET", HEAD, PLAIN, NOTHING).unless(NOT_FOUND);
    if (reply.status == NOT_FOUND) {
      return null;
    }
    return new Head(Arrays.asList(new String(reply.body, UTF_8).split("\n", -1)), reply.version);
  }

  @Override
  public boolean swap(Head from, String to) throws IOException {
    List<String> steps = new ArrayList<>(Collections.singletonList(to));
    if (from != null) {
      steps.addAll(from.steps.subList(0, Math.min(from.steps.size(), STEPS_KEPT - 1)));
    }
    Map<String, String> condition =
        from == null
            ? Collections.singletonMap("if-none-match", "*")
            : Collections.singletonMap("if-match", from.version);
    byte[] text = String.join("\n", steps).getBytes(UTF_8);
    if (client.send("PUT", HEAD, condition, text).unless(REFUSED).status != REFUSED) {
      return true;
    }
    // What refused it may be its own earlier sending.
    List<String> now = head().steps;
    if (now.contains(to) || from == null || now.contains(from.steps.get(0))) {
      return now.contains(to);
    }
    throw new IOException(HEAD + " has moved on too far to tell who replaced it");
  }

  @Override
  public byte[] read(String file) throws IOException {
    S3Client.Reply reply = client.send("GET", file, PLAIN, NOTHING).unless(NOT_FOUND);
    return reply.status == NOT_FOUND ? null : reply.body;
  }

  @Override
  public void write(String file, byte[] bytes) throws IOException {
    client.send("PUT", file, PLAIN, bytes).unless(0);
  }

  @Override
  public void delete(String file) throws IOException {
    client.send("DELETE", file, PLAIN, NOTHING).unless(NOT_FOUND);
  }

  @Override
  public void publish(String staged, String target, boolean replaces) throws IOException {
    Map<String, String> source =
        Collections.singletonMap("x-amz-copy-source", client.copySource(staged));
    client.send("PUT", target, source, NOTHING).unless(NOT_FOUND);
  }
}
