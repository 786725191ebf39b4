package tarn.flink.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server's HTTP routes. Thread safe. */
public final class Client {
  /** Reads a reply's body, which is closed afterwards. */
  public interface Reader<T> {
    T read(HttpResponse<InputStream> reply) throws IOException;
  }

  /** Work that may be done twice. */
  public interface Attempt<T> {
    T run() throws IOException;
  }

  private static final Logger LOG = LoggerFactory.getLogger(Client.class);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String ARROW = "application/vnd.apache.arrow.stream";
  // A first lookup waits for its table to load, and a read for its sort.
  private static final Duration REPLY_TIMEOUT = Duration.ofHours(1);
  private static final Duration POLL_TIMEOUT = Duration.ofSeconds(10);

  private final Server server;
  private final HttpClient http =
      HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(Duration.ofSeconds(10))
          .build();

  public Client(Server server) {
    this.server = server;
  }

  /** The path of a table's route. The parameters are names and values by turns. */
  public static String route(String table, String route, Object... parameters) {
    StringBuilder path = new StringBuilder("/v1/tables/" + escape(table) + route);
    for (int i = 0; i < parameters.length; i += 2) {
      path.append(i == 0 ? '?' : '&')
          .append(parameters[i])
          .append('=')
          .append(escape(parameters[i + 1].toString()));
    }
    return path.toString();
  }

  public static String quoteName(String name) {
    return "\"" + name.replace("\"", "\"\"") + "\"";
  }

  public static JsonNode json(HttpResponse<InputStream> reply) throws IOException {
    return JSON.readTree(reply.body().readAllBytes());
  }

  public <T> T get(String path, Reader<T> reader) throws IOException {
    return read(request(path), reader);
  }

  /** For a wait of a second. A longer silence means that the connection is dead. */
  public <T> T poll(String path, Reader<T> reader) throws IOException {
    return read(send(request(path).timeout(POLL_TIMEOUT), POLL_TIMEOUT), reader);
  }

  public <T> T postArrow(String path, byte[] rows, Reader<T> reader) throws IOException {
    return read(
        request(path)
            .header("Content-Type", ARROW)
            .POST(HttpRequest.BodyPublishers.ofByteArray(rows)),
        reader);
  }

  public JsonNode postJson(String path, Map<String, ?> body) throws IOException {
    return read(jsonRequest(path, body), Client::json);
  }

  /** Gives the rows as an Arrow stream, which the caller closes. */
  public InputStream query(String sql, List<String> parameters) throws IOException {
    return send(jsonRequest("/v1/sql?format=arrow", Map.of("sql", sql, "params", parameters)))
        .body();
  }

  /** Waits out a server that is down or busy, and tries again after so many of its faults. */
  public <T> T persist(int maxRetries, Attempt<T> attempt) throws IOException {
    long deadline = 0;
    int faults = 0;
    for (int failures = 0; ; failures++) {
      try {
        return attempt.run();
      } catch (IOException e) {
        if (failures == 0) {
          deadline = System.nanoTime() + server.reconnectTimeout.toNanos();
        }
        if (Thread.currentThread().isInterrupted()) {
          throw e;
        }
        if (e instanceof Refusal && !((Refusal) e).isPassing()) {
          if (!((Refusal) e).isFault() || faults++ >= maxRetries) {
            throw e;
          }
        } else if (System.nanoTime() - deadline >= 0) {
          throw new IOException(
              "tarn: no answer from " + server + " within 'reconnect-timeout': " + e, e);
        }
        if (failures == 0) {
          LOG.warn("Trying {} again after {}", server, e.toString());
        }
        pause(Math.min(10L << Math.min(failures, 10), 500));
      }
    }
  }

  public <T> T persist(Attempt<T> attempt) throws IOException {
    return persist(3, attempt);
  }

  private static void pause(long millis) throws InterruptedIOException {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  private static InterruptedIOException interrupted() {
    Thread.currentThread().interrupt();
    return new InterruptedIOException("interrupted");
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
  }

  private HttpRequest.Builder request(String path) {
    return HttpRequest.newBuilder(URI.create(server.url + path))
        .header("Authorization", server.authorization)
        .timeout(REPLY_TIMEOUT);
  }

  private HttpRequest.Builder jsonRequest(String path, Map<String, ?> body) throws IOException {
    return request(path)
        .header("Content-Type", "application/json")
        .POST(HttpRequest.BodyPublishers.ofByteArray(JSON.writeValueAsBytes(body)));
  }

  private <T> T read(HttpRequest.Builder request, Reader<T> reader) throws IOException {
    return read(send(request), reader);
  }

  private static <T> T read(HttpResponse<InputStream> reply, Reader<T> reader) throws IOException {
    try (InputStream body = reply.body()) {
      T value = reader.read(reply);
      // The connection is kept only if its reply was read to the end.
      body.readAllBytes();
      return value;
    }
  }

  private HttpResponse<InputStream> send(HttpRequest.Builder request) throws IOException {
    return send(request, Collections.max(List.of(server.reconnectTimeout, POLL_TIMEOUT)));
  }

  private HttpResponse<InputStream> send(HttpRequest.Builder request, Duration patience)
      throws IOException {
    try {
      return accepted(http.send(request.build(), info -> new ReplyStream(patience)));
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  private HttpResponse<InputStream> accepted(HttpResponse<InputStream> reply) throws IOException {
    if (reply.statusCode() == 200) {
      return reply;
    }
    try (InputStream body = reply.body()) {
      String message = server + " answered with the status " + reply.statusCode();
      if (reply.headers().firstValue("Content-Type").orElse("").startsWith("application/json")) {
        message = JSON.readTree(body).at("/error/message").asText(message);
      }
      throw new Refusal(reply.statusCode(), message);
    }
  }
}
