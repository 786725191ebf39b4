package tarn.hudi;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.UUID;

/**
 * One writer's hold on a table's commit head. It is taken, renewed and given up by the same
 * compare-and-swap as tarn's own steps. docs/concurrency.md has the argument.
 */
final class Lease {
  private static final int FORMAT = 1;
  private static final long DRIFT_MS = 2000;
  private static final int MAX_READS = 1000;

  /** The head, and the record that it names. */
  private static final class Step {
    Store.Head head;
    JsonObject record = new JsonObject();

    long number(String name) {
      return record.has(name) ? record.get(name).getAsLong() : 0;
    }

    String text(String name) {
      return record.has(name) ? record.get(name).getAsString() : "";
    }
  }

  private final Store store;
  private final long durationMs;
  private final String holder = ManagementFactory.getRuntimeMXBean().getName() + "/" + nonce();
  private String rival = "";
  private long lastStepMs;

  Lease(Store store, long durationMs) {
    this.store = store;
    this.durationMs = durationMs;
  }

  private static String nonce() {
    return UUID.randomUUID().toString().replace("-", "");
  }

  private static String recordOf(String nonce) {
    return Store.OWN + "steps/" + nonce;
  }

  private Step read() throws IOException {
    // A record goes once its step is superseded.
    for (int attempt = 0; attempt < MAX_READS; attempt++) {
      Step step = new Step();
      step.head = store.head();
      byte[] bytes = step.head == null ? null : store.read(recordOf(step.head.steps.get(0)));
      if (bytes != null) {
        step.record = JsonParser.parseString(new String(bytes, UTF_8)).getAsJsonObject();
        if (step.number("format") != FORMAT) {
          throw new IllegalStateException(
              "the table's head is from a newer tarn, so this jar must be newer too");
        }
      }
      if (step.head == null || bytes != null) {
        return step;
      }
    }
    throw new IOException(Store.OWN + "head is damaged: it names no record");
  }

  /** A step of tarn's stands once it is the head, so Hudi must find its files on the timeline. */
  private void publish(Step step) throws IOException {
    JsonArray files = step.head == null ? new JsonArray() : step.record.getAsJsonArray("files");
    if (files.isEmpty()) {
      return;
    }
    String staged = recordOf(step.head.steps.get(0)) + ".";
    // The last goes last, and without it no earlier one counts.
    boolean isStaged = store.read(staged + (files.size() - 1)) != null;
    for (int i = 0; isStaged && i < files.size(); i++) {
      JsonObject file = files.get(i).getAsJsonObject();
      store.publish(
          staged + i, file.get("path").getAsString(), file.get("replaces").getAsBoolean());
    }
    for (int i = 0; isStaged && i < files.size(); i++) {
      store.delete(staged + i);
    }
  }

  private boolean follow(Step last, boolean holds) throws IOException {
    JsonObject record = new JsonObject();
    record.addProperty("format", FORMAT);
    record.addProperty("time", last.text("time"));
    record.addProperty("at_ms", last.number("at_ms"));
    record.add("files", new JsonArray());
    if (holds) {
      record.addProperty("lease_until_ms", System.currentTimeMillis() + durationMs);
      record.addProperty("holder", holder);
    }
    String nonce = nonce();
    try {
      store.write(recordOf(nonce), record.toString().getBytes(UTF_8));
    } catch (FileNotFoundException collected) {
      return false; // By a step that has won meanwhile.
    }
    boolean won = store.swap(last.head, nonce);
    if (!won || last.head != null) {
      store.delete(recordOf(won ? last.head.steps.get(0) : nonce));
    }
    return won;
  }

  /** One try. */
  synchronized boolean take() throws IOException {
    Step last = read();
    rival = last.text("holder");
    boolean isLive = System.currentTimeMillis() <= last.number("lease_until_ms") + DRIFT_MS;
    if (isLive && !rival.equals(holder)) {
      return false;
    }
    publish(last);
    lastStepMs = last.number("at_ms");
    return follow(last, true);
  }

  /** Renews it or gives it up. Returns false if another has taken it. */
  synchronized boolean pass(boolean holds) throws IOException {
    for (Step last = read(); last.text("holder").equals(holder); last = read()) {
      if (follow(last, holds)) {
        return true;
      }
    }
    return false;
  }

  /** Whatever its holder did since it lost the lease was checked against nobody. */
  void confess() throws IOException {
    String text = "Hudi's writer " + holder + " went on after its lease had ended";
    store.write(Store.OWN + "intrusion", text.getBytes(UTF_8));
  }

  synchronized String rival() {
    return rival;
  }

  /** The time of tarn's last step, since 1970. */
  synchronized long lastStepMs() {
    return lastStepMs;
  }
}
