package tarn.flink.client;

import java.io.IOException;

/** An error that the server gave. */
public final class Refusal extends IOException {
  private static final long serialVersionUID = 1L;

  private final int status;

  Refusal(int status, String message) {
    super("tarn: " + message);
    this.status = status;
  }

  /** The server, or a proxy before it, is busy or stopping. */
  boolean isPassing() {
    return status == 429 || status == 502 || status == 503;
  }

  boolean isFault() {
    return status >= 500;
  }
}
