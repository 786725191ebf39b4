package tarn.flink.client;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Keeps a value in Flink's state as a few strings. */
public final class Texts<T> implements SimpleVersionedSerializer<T> {
  private static final int VERSION = 1;

  private final Function<T, List<String>> toTexts;
  private final Function<List<String>, T> fromTexts;

  public Texts(Function<T, List<String>> toTexts, Function<List<String>, T> fromTexts) {
    this.toTexts = toTexts;
    this.fromTexts = fromTexts;
  }

  @Override
  public int getVersion() {
    return VERSION;
  }

  @Override
  public byte[] serialize(T value) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    for (String text : toTexts.apply(value)) {
      out.writeUTF(text);
    }
    return bytes.toByteArray();
  }

  @Override
  public T deserialize(int version, byte[] bytes) throws IOException {
    if (version != VERSION) {
      throw new IOException(
          "tarn: the state has the format " + version + ", which needs a newer connector");
    }
    List<String> texts = new ArrayList<>();
    for (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes));
        in.available() > 0; ) {
      texts.add(in.readUTF());
    }
    return fromTexts.apply(texts);
  }
}
