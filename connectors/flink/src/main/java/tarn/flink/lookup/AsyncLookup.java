package tarn.flink.lookup;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Collectors;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.functions.AsyncLookupFunction;
import org.apache.flink.table.functions.FunctionContext;

/**
 * Asks for many keys at once. A request takes all that came while the last was under way, so none
 * waits for a timer.
 */
public final class AsyncLookup extends AsyncLookupFunction {
  private static final long serialVersionUID = 1L;
  private static final int MAX_KEYS = 8192;

  private static final class Waiting extends CompletableFuture<Collection<RowData>> {
    final RowData key;

    Waiting(RowData key) {
      this.key = key;
    }
  }

  private final LookupSpec spec;
  private transient Dimension dimension;
  // Flink's own capacity bounds it.
  private transient BlockingQueue<Waiting> queue;
  private transient Thread sender;

  AsyncLookup(LookupSpec spec) {
    this.spec = spec;
  }

  @Override
  public void open(FunctionContext context) {
    dimension = new Dimension(spec, context.getMetricGroup());
    queue = new LinkedBlockingQueue<>();
    sender = new Thread(this::sendAll, "tarn-lookup");
    sender.setDaemon(true);
    sender.start();
  }

  @Override
  public CompletableFuture<Collection<RowData>> asyncLookup(RowData given) {
    Waiting waiting = new Waiting(dimension.toKey(given));
    List<RowData> rows = dimension.known(waiting.key);
    if (rows != null) {
      waiting.complete(rows);
    } else {
      queue.add(waiting);
    }
    return waiting;
  }

  @Override
  public void close() {
    if (sender != null) {
      sender.interrupt();
      dimension.close();
    }
  }

  private void sendAll() {
    while (true) {
      List<Waiting> batch = new ArrayList<>();
      try {
        batch.add(queue.take());
        queue.drainTo(batch, MAX_KEYS - 1);
        List<List<RowData>> rows =
            dimension.fetch(batch.stream().map(it -> it.key).collect(Collectors.toList()));
        for (int i = 0; i < batch.size(); i++) {
          batch.get(i).complete(rows.get(i));
        }
      } catch (InterruptedException e) {
        return;
      } catch (Throwable e) {
        batch.forEach(it -> it.completeExceptionally(e));
      }
    }
  }
}
