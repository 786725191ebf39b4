package tarn.flink.source;

import java.util.List;
import java.util.Optional;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import tarn.flink.client.Texts;

/** Gives the split to the first subtask. The others end at once, so they hold back no watermark. */
final class OneSplit implements SplitEnumerator<Progress, Optional<Progress>> {
  static final Texts<Optional<Progress>> FORMAT =
      new Texts<>(
          split -> split.map(Progress::toTexts).orElse(List.of()),
          texts -> texts.isEmpty() ? Optional.empty() : Optional.of(Progress.fromTexts(texts)));

  private final SplitEnumeratorContext<Progress> context;
  private Optional<Progress> unassigned;

  OneSplit(SplitEnumeratorContext<Progress> context, Optional<Progress> unassigned) {
    this.context = context;
    this.unassigned = unassigned;
  }

  @Override
  public void addReader(int subtask) {
    if (subtask == 0) {
      unassigned.ifPresent(split -> context.assignSplit(split, 0));
      unassigned = Optional.empty();
    }
    context.signalNoMoreSplits(subtask);
  }

  @Override
  public void addSplitsBack(List<Progress> splits, int subtask) {
    splits.forEach(split -> unassigned = Optional.of(split));
  }

  @Override
  public Optional<Progress> snapshotState(long checkpoint) {
    return unassigned;
  }

  @Override
  public void start() {}

  @Override
  public void handleSplitRequest(int subtask, String host) {}

  @Override
  public void close() {}
}
