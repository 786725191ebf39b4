package tarn.flink.sink;

import java.util.List;
import tarn.flink.client.Texts;

/** Rows that wait on the server for their checkpoint to complete. */
final class Part {
  static final Texts<Part> FORMAT =
      new Texts<>(
          part -> List.of(part.job, part.id, Long.toString(part.offset)),
          texts -> new Part(texts.get(0), texts.get(1), Long.parseLong(texts.get(2))));

  final String job;
  final String id;
  final long offset;

  Part(String job, String id, long offset) {
    this.job = job;
    this.id = id;
    this.offset = offset;
  }
}
