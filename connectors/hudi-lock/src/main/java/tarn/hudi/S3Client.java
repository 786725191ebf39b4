package tarn.hudi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/**
 * Requests for one table's objects, by S3A's settings. S3A has no conditional write before Hadoop
 * 3.4.2, and a cluster may have either of two AWS SDKs, so this depends on neither.
 */
final class S3Client {
  private static final int MAX_TRIES = 6;
  private static final int TIMEOUT_MS = 20_000;
  private static final Pattern CODE =
      Pattern.compile("<Error>.*<Code>(\\w+)</Code>", Pattern.DOTALL);
  private static final Pattern REGION = Pattern.compile("s3[.-]([a-z]+-[a-z-]+-\\d)\\.");

  static final class Reply {
    int status;
    byte[] body;
    String version;
    String region;
    String subject;

    /** Throws for any failure but this one. */
    Reply unless(int excused) throws IOException {
      if (status >= 300 && status != excused) {
        Matcher code = CODE.matcher(new String(body, UTF_8));
        throw new IOException(
            subject + ": status " + status + (code.find() ? ", " + code.group(1) : ""));
      }
      return this;
    }
  }

  private final Configuration hadoop;
  private final String bucket;
  private final String prefix;
  private final Signer signer;
  private String region;

  S3Client(Path table, Configuration hadoop) throws IOException {
    this.hadoop = hadoop;
    bucket = table.toUri().getAuthority();
    prefix = table.toUri().getPath().replaceAll("/$", "") + "/";
    signer = new Signer(table.getFileSystem(hadoop));
    Matcher named = REGION.matcher(setting("endpoint", ""));
    region = setting("endpoint.region", named.find() ? named.group(1) : "us-east-1");
  }

  private String setting(String name, String fallback) {
    String value =
        hadoop.getTrimmed(
            "fs.s3a.bucket." + bucket + "." + name, hadoop.getTrimmed("fs.s3a." + name, ""));
    return value.isEmpty() ? fallback : value;
  }

  String copySource(String file) {
    return "/" + bucket + Signer.escape(prefix + file);
  }

  private URI address(String file) {
    String endpoint = setting("endpoint", "s3." + region + ".amazonaws.com");
    String scheme =
        setting("connection.ssl.enabled", "true").equals("true") ? "https://" : "http://";
    URI root = URI.create(endpoint.contains("://") ? endpoint : scheme + endpoint);
    boolean isInPath = setting("path.style.access", "false").equals("true") || bucket.contains(".");
    String place =
        isInPath ? root.getAuthority() + "/" + bucket : bucket + "." + root.getAuthority();
    return URI.create(root.getScheme() + "://" + place + Signer.escape(prefix + file));
  }

  /** Sends it again while the outcome is unknown. */
  Reply send(String method, String file, Map<String, String> headers, byte[] body)
      throws IOException {
    for (int tries = 1; ; tries++) {
      try {
        Reply reply = sendOnce(method, file, headers, body);
        boolean isElsewhere =
            reply.status >= 300 && reply.region != null && !reply.region.equals(region);
        if (isElsewhere) {
          region = reply.region;
        }
        boolean isPassing = reply.status >= 500 || reply.status == 409 || reply.status == 429;
        if (tries == MAX_TRIES || !(isElsewhere || isPassing)) {
          return reply;
        }
      } catch (IOException error) {
        if (tries == MAX_TRIES) {
          throw error;
        }
      }
      try {
        Thread.sleep(20L << tries);
      } catch (InterruptedException interrupted) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException(method + " " + file);
      }
    }
  }

  private Reply sendOnce(String method, String file, Map<String, String> headers, byte[] body)
      throws IOException {
    URI address = address(file);
    HttpURLConnection connection = (HttpURLConnection) address.toURL().openConnection();
    connection.setRequestMethod(method);
    connection.setInstanceFollowRedirects(false);
    connection.setConnectTimeout(TIMEOUT_MS);
    connection.setReadTimeout(TIMEOUT_MS);
    signer.sign(method, address, headers, body, region).forEach(connection::setRequestProperty);
    if (method.equals("PUT")) {
      connection.setRequestProperty("Content-Type", "application/octet-stream");
      connection.setDoOutput(true);
      try (OutputStream out = connection.getOutputStream()) {
        out.write(body);
      }
    }
    Reply reply = new Reply();
    reply.subject = method + " " + address;
    reply.status = connection.getResponseCode();
    reply.version = connection.getHeaderField("ETag");
    reply.region = connection.getHeaderField("x-amz-bucket-region");
    try (InputStream in =
        reply.status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
      reply.body = in == null ? new byte[0] : Streams.readAll(in);
    }
    // A copy can fail after its status was sent.
    if (method.equals("PUT")
        && reply.status == 200
        && CODE.matcher(new String(reply.body, UTF_8)).find()) {
      reply.status = 500;
    }
    return reply;
  }
}
