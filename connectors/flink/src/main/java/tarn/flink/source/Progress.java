package tarn.flink.source;

import java.util.List;
import org.apache.flink.api.connector.source.SourceSplit;
import tarn.flink.client.Texts;

/**
 * The source's one split: so many rows into the changes between two positions. Each range is read
 * in a fixed order, so a checkpoint can fall within it. Immutable.
 */
final class Progress implements SourceSplit {
  static final Texts<Progress> FORMAT = new Texts<>(Progress::toTexts, Progress::fromTexts);
  static final String ID = "changes";

  /** In place of a start: the range is the snapshot at its end. */
  static final String SNAPSHOT = "snapshot";

  final String since;

  /** The same as the start while there is nothing to read. */
  final String until;

  final long rows;

  Progress(String since, String until, long rows) {
    this.since = since;
    this.until = until;
    this.rows = rows;
  }

  static Progress at(String position) {
    return new Progress(position, position, 0);
  }

  static Progress fromTexts(List<String> texts) {
    return new Progress(texts.get(0), texts.get(1), Long.parseLong(texts.get(2)));
  }

  List<String> toTexts() {
    return List.of(since, until, Long.toString(rows));
  }

  boolean isSnapshot() {
    return since.equals(SNAPSHOT);
  }

  /** The table's history from here on is still to be read. */
  String needed() {
    return isSnapshot() ? until : since;
  }

  @Override
  public String splitId() {
    return ID;
  }
}
