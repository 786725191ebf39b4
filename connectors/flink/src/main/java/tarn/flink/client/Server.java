package tarn.flink.client;

import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.Set;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.table.api.ValidationException;

/** Where a tarn server is, and how to log in. Its text never has the secret. */
public final class Server implements Serializable {
  private static final long serialVersionUID = 1L;

  public static final ConfigOption<String> URL =
      ConfigOptions.key("url").stringType().noDefaultValue();
  public static final ConfigOption<String> USERNAME =
      ConfigOptions.key("username").stringType().noDefaultValue();
  public static final ConfigOption<String> PASSWORD =
      ConfigOptions.key("password").stringType().noDefaultValue();
  public static final ConfigOption<String> TOKEN =
      ConfigOptions.key("token").stringType().noDefaultValue();
  public static final ConfigOption<Duration> RECONNECT_TIMEOUT =
      ConfigOptions.key("reconnect-timeout").durationType().defaultValue(Duration.ofMinutes(2));

  final String url;
  final String authorization;
  final Duration reconnectTimeout;

  public Server(ReadableConfig options) {
    url = options.getOptional(URL).orElse("").replaceAll("/+$", "");
    if (!url.matches("https?://[\\w.:\\[\\]-]+(/[\\w./~-]*)?")) {
      throw new ValidationException(
          "'url' must be the server's HTTP address, such as http://localhost:8080");
    }
    String token = options.get(TOKEN);
    String user = options.get(USERNAME);
    if ((token == null) == (user == null) || (user == null) != (options.get(PASSWORD) == null)) {
      throw new ValidationException("give either 'username' and 'password', or 'token'");
    }
    if (token != null && !token.matches("[!-~]+")) {
      throw new ValidationException("'token' has a character that no token has");
    }
    byte[] pair = (user + ":" + options.get(PASSWORD)).getBytes(StandardCharsets.UTF_8);
    authorization =
        token == null ? "Basic " + Base64.getEncoder().encodeToString(pair) : "Bearer " + token;
    reconnectTimeout = options.get(RECONNECT_TIMEOUT);
  }

  public static Set<ConfigOption<?>> options() {
    return Set.of(URL, USERNAME, PASSWORD, TOKEN, RECONNECT_TIMEOUT);
  }

  @Override
  public String toString() {
    return url;
  }
}
