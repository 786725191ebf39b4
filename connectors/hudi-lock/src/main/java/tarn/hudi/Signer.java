package tarn.hudi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.reflect.Method;
import java.math.BigInteger;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.hadoop.fs.FileSystem;

/**
 * AWS's signature version 4, with the credentials that S3A has, or else those of the environment.
 */
final class Signer {
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'");

  private final FileSystem files;

  Signer(FileSystem files) {
    this.files = files;
  }

  static String escape(String path) {
    StringBuilder escaped = new StringBuilder();
    for (byte unit : path.getBytes(UTF_8)) {
      boolean isPlain = unit > 0 && (Character.isLetterOrDigit(unit) || "/-._~".indexOf(unit) >= 0);
      escaped.append(isPlain ? String.valueOf((char) unit) : String.format("%%%02X", unit));
    }
    return escaped.toString();
  }

  /** Calls the first of these methods that the object has. Null if it has none. */
  private static Object call(Object target, String... names) throws ReflectiveOperationException {
    for (Method method : target.getClass().getMethods()) {
      if (method.getParameterCount() == 0 && Arrays.asList(names).contains(method.getName())) {
        method.setAccessible(true);
        return method.invoke(target);
      }
    }
    return null;
  }

  /** The key's name, its secret, and any session token. */
  private String[] credentials() throws IOException {
    try {
      Method share = files.getClass().getMethod("shareCredentials", String.class);
      try (AutoCloseable providers = (AutoCloseable) share.invoke(files, "tarn")) {
        Object own = call(providers, "getCredentials", "resolveCredentials");
        return new String[] {
          (String) call(own, "getAWSAccessKeyId", "accessKeyId"),
          (String) call(own, "getAWSSecretKey", "secretAccessKey"),
          (String) call(own, "getSessionToken", "sessionToken")
        };
      }
    } catch (NoSuchMethodException notS3a) {
      if (System.getenv("AWS_ACCESS_KEY_ID") == null) {
        throw new IllegalStateException(
            "on S3, tarn's lock needs S3A or AWS_ACCESS_KEY_ID", notS3a);
      }
      return new String[] {
        System.getenv("AWS_ACCESS_KEY_ID"),
        System.getenv("AWS_SECRET_ACCESS_KEY"),
        System.getenv("AWS_SESSION_TOKEN")
      };
    } catch (Exception error) {
      throw new IOException("S3A gives no credentials", error);
    }
  }

  private static String hex(byte[] digest) {
    return String.format("%064x", new BigInteger(1, digest));
  }

  private static String hash(byte[] bytes) throws GeneralSecurityException {
    return hex(MessageDigest.getInstance("SHA-256").digest(bytes));
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(text.getBytes(UTF_8));
  }

  /** Returns all the headers to send. Those given must be in lower case. */
  Map<String, String> sign(
      String method, URI address, Map<String, String> given, byte[] body, String region)
      throws IOException {
    String[] credentials = credentials();
    String time = TIME.format(ZonedDateTime.now(ZoneOffset.UTC));
    String scope = time.substring(0, 8) + "/" + region + "/s3/aws4_request";
    boolean hasUsualPort = address.getPort() == address.toURL().getDefaultPort();
    try {
      Map<String, String> headers = new TreeMap<>(given);
      headers.put("host", hasUsualPort ? address.getHost() : address.getAuthority());
      headers.put("x-amz-content-sha256", hash(body));
      headers.put("x-amz-date", time);
      if (credentials[2] != null) {
        headers.put("x-amz-security-token", credentials[2]);
      }
      String names = String.join(";", headers.keySet());
      StringBuilder request = new StringBuilder(method + "\n" + address.getRawPath() + "\n\n");
      headers.forEach((name, value) -> request.append(name).append(':').append(value).append('\n'));
      request.append('\n').append(names).append('\n').append(hash(body));
      byte[] key = ("AWS4" + credentials[1]).getBytes(UTF_8);
      for (String part : scope.split("/", -1)) {
        key = hmac(key, part);
      }
      String text =
          String.join(
              "\n", "AWS4-HMAC-SHA256", time, scope, hash(request.toString().getBytes(UTF_8)));
      headers.put(
          "authorization",
          String.format(
              "AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
              credentials[0], scope, names, hex(hmac(key, text))));
      headers.remove("host");
      return headers;
    } catch (GeneralSecurityException error) {
      throw new IllegalStateException(error);
    }
  }
}
