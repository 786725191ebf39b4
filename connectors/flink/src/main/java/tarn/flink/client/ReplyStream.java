package tarn.flink.client;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.net.http.HttpResponse.BodySubscriber;
import java.net.http.HttpTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow.Subscription;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * A reply's body that fails after a silence. The JDK's own waits for ever on a host that has
 * vanished, since a request's timeout covers only the headers. For one reader.
 */
final class ReplyStream extends InputStream implements BodySubscriber<InputStream> {
  /** Some bytes, or with neither field the end. */
  private static final class Arrival {
    final List<ByteBuffer> buffers;
    final Throwable failure;

    Arrival(List<ByteBuffer> buffers, Throwable failure) {
      this.buffers = buffers;
      this.failure = failure;
    }
  }

  private final Duration patience;
  private final BlockingQueue<Arrival> arrivals = new LinkedBlockingQueue<>();
  private final CompletableFuture<Subscription> subscription = new CompletableFuture<>();
  private Iterator<ByteBuffer> buffers = Collections.emptyIterator();
  private ByteBuffer buffer = ByteBuffer.allocate(0);
  private Arrival last;

  ReplyStream(Duration patience) {
    this.patience = patience;
  }

  @Override
  public CompletionStage<InputStream> getBody() {
    return subscription.thenApply(ignored -> this);
  }

  @Override
  public void onSubscribe(Subscription given) {
    given.request(1);
    subscription.complete(given);
  }

  @Override
  public void onNext(List<ByteBuffer> more) {
    arrivals.add(new Arrival(more, null));
  }

  @Override
  public void onError(Throwable failure) {
    subscription.completeExceptionally(failure);
    arrivals.add(new Arrival(null, failure));
  }

  @Override
  public void onComplete() {
    arrivals.add(new Arrival(null, null));
  }

  @Override
  public int read() throws IOException {
    return fill() ? buffer.get() & 0xFF : -1;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    if (!fill()) {
      return -1;
    }
    int count = Math.min(length, buffer.remaining());
    buffer.get(into, offset, count);
    return count;
  }

  @Override
  public void close() {
    if (last == null) {
      last = new Arrival(null, new IOException("closed"));
      subscription.join().cancel();
    }
  }

  /** False at the end. */
  private boolean fill() throws IOException {
    while (!buffer.hasRemaining()) {
      if (buffers.hasNext()) {
        buffer = buffers.next();
      } else if (last == null) {
        await();
      } else if (last.failure == null) {
        return false;
      } else {
        throw new IOException(last.failure);
      }
    }
    return true;
  }

  private void await() throws IOException {
    Arrival next;
    try {
      next = arrivals.poll(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted");
    }
    if (next == null) {
      throw new HttpTimeoutException(
          "the reply has stood still for " + patience.toSeconds() + " s");
    }
    if (next.buffers == null) {
      last = next;
    } else {
      buffers = next.buffers.iterator();
      subscription.join().request(1);
    }
  }
}
