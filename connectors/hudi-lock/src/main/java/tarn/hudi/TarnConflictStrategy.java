package tarn.hudi;

import java.util.stream.Stream;
import org.apache.hudi.client.transaction.BucketIndexConcurrentFileWritesConflictResolutionStrategy;
import org.apache.hudi.client.transaction.ConcurrentOperation;
import org.apache.hudi.client.transaction.SimpleConcurrentFileWritesConflictResolutionStrategy;
import org.apache.hudi.common.model.WriteOperationType;
import org.apache.hudi.common.table.HoodieTableConfig;
import org.apache.hudi.common.table.HoodieTableMetaClient;
import org.apache.hudi.common.table.timeline.HoodieInstant;
import org.apache.hudi.common.util.Option;

/** Hudi's usual check for conflicts, except that tarn's services never make a write fail. */
public final class TarnConflictStrategy
    extends SimpleConcurrentFileWritesConflictResolutionStrategy {
  private static final int COMPLETION_TIMES_VERSION = 8;

  private boolean hasBuckets;
  private boolean hasCompletionTimes;

  @Override
  public Stream<HoodieInstant> getCandidateInstants(
      HoodieTableMetaClient table, HoodieInstant own, Option<HoodieInstant> lastSeen) {
    HoodieTableConfig config = table.getTableConfig();
    hasBuckets = "BUCKET".equalsIgnoreCase(config.getProps().getProperty("hoodie.index.type"));
    hasCompletionTimes = config.getTableVersion().versionCode() >= COMPLETION_TIMES_VERSION;
    // A pending clustering or overwrite is itself checked against this write, if it commits later.
    return super.getCandidateInstants(table, own, lastSeen)
        .filter(other -> other.isCompleted() || other.getAction().equals("compaction"));
  }

  @Override
  public boolean hasConflict(ConcurrentOperation own, ConcurrentOperation other) {
    // A compaction takes only the logs that completed before it began.
    if (hasCompletionTimes && other.getOperationType() == WriteOperationType.COMPACT) {
      return false;
    }
    return hasBuckets
        ? new BucketIndexConcurrentFileWritesConflictResolutionStrategy().hasConflict(own, other)
        : super.hasConflict(own, other);
  }
}
