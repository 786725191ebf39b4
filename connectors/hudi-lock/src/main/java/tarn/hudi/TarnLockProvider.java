package tarn.hudi;

import java.io.IOException;
import java.util.Properties;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hudi.common.config.LockConfiguration;
import org.apache.hudi.common.lock.LockProvider;
import org.apache.hudi.exception.HoodieLockException;
import org.apache.hudi.storage.StorageConfiguration;

/** Hudi's table lock, as a lease on tarn's commit head. It keeps out tarn and Hudi alike. */
public final class TarnLockProvider implements LockProvider<String> {
  private static final String LEASE_SECONDS = "hoodie.write.lock.tarn.lease.seconds";
  private static final long MAX_CLOCK_WAIT_MS = 60_000;
  private static final int RENEWALS = 6;

  private final String table;
  private final long leaseMs;
  private final Lease lease;
  // Not null while the lock is held.
  private ScheduledExecutorService renewer;

  public TarnLockProvider(LockConfiguration settings, StorageConfiguration<?> storage) {
    this(settings, storage.unwrapAs(Configuration.class));
  }

  public TarnLockProvider(LockConfiguration settings, Configuration hadoop) {
    Properties given = settings.getConfig();
    table = given.getProperty("hoodie.base.path");
    leaseMs = TimeUnit.SECONDS.toMillis(Long.parseLong(given.getProperty(LEASE_SECONDS, "120")));
    if (table == null || leaseMs <= 0) {
      throw new HoodieLockException(
          "tarn's lock needs hoodie.base.path, and a positive " + LEASE_SECONDS);
    }
    try {
      lease = new Lease(Store.open(table, hadoop), leaseMs);
    } catch (IOException error) {
      throw failure("open", error);
    }
  }

  private HoodieLockException failure(String action, IOException cause) {
    return new HoodieLockException("cannot " + action + " tarn's lock on " + table, cause);
  }

  @Override
  public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
    long start = System.nanoTime();
    while (!take()) {
      if (System.nanoTime() - start > unit.toNanos(time)) {
        return false;
      }
      Thread.sleep(ThreadLocalRandom.current().nextLong(lease.rival().isEmpty() ? 5 : 100));
    }
    // Hudi draws its times from the clock alone, and they must come after tarn's last.
    long waitMs = lease.lastStepMs() + 1 - System.currentTimeMillis();
    boolean isReady = false;
    try {
      if (waitMs > MAX_CLOCK_WAIT_MS) {
        throw new HoodieLockException(
            "this machine's clock is " + waitMs + " ms behind the last commit to " + table);
      }
      Thread.sleep(Math.max(waitMs, 0));
      isReady = true;
    } finally {
      if (!isReady) {
        unlock();
      }
    }
    return true;
  }

  private synchronized boolean take() {
    try {
      if (renewer != null || !lease.take()) {
        return false;
      }
    } catch (IOException error) {
      throw failure("take", error);
    }
    renewer =
        Executors.newSingleThreadScheduledExecutor(
            work -> {
              Thread thread = new Thread(work, "tarn-lease");
              thread.setDaemon(true);
              return thread;
            });
    long periodMs = leaseMs / RENEWALS;
    Object unused =
        renewer.scheduleWithFixedDelay(this::renew, periodMs, periodMs, TimeUnit.MILLISECONDS);
    return true;
  }

  private void renew() {
    try {
      lease.pass(true);
    } catch (IOException error) {
      // The next may succeed, and unlock() tells if the lease was lost.
    }
  }

  @Override
  public synchronized void unlock() {
    if (renewer == null) {
      return;
    }
    renewer.shutdown();
    renewer = null;
    // A job that is being cancelled must still let go, and Java's channels refuse an interrupted
    // thread.
    boolean wasInterrupted = Thread.interrupted();
    try {
      if (!lease.pass(false)) {
        lease.confess();
        throw new HoodieLockException(
            "this writer paused for longer than "
                + LEASE_SECONDS
                + " while it held the lock on "
                + table
                + ". Run tarn doctor");
      }
    } catch (IOException error) {
      throw failure("give up", error);
    } finally {
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public void close() {
    unlock();
  }

  @Override
  public String getLock() {
    return table;
  }

  @Override
  public String getCurrentOwnerLockInfo() {
    return lease.rival();
  }
}
