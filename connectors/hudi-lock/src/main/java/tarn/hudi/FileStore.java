package tarn.hudi;

import java.io.IOException;
import java.util.List;

/** On a file system the head is a folder with one empty file, and renaming that is the swap. */
abstract class FileStore implements Store {
  private static final String HEAD = OWN + "head";
  private static final int MAX_LISTINGS = 1000;

  /** Null if the folder is absent. */
  abstract List<String> list(String folder) throws IOException;

  /** Atomic. Returns false if the source is gone, or the target is a folder with entries. */
  abstract boolean rename(String from, String to) throws IOException;

  @Override
  public Head head() throws IOException {
    // A listing that races with a rename shows no name or two.
    for (int listing = 0; listing < MAX_LISTINGS; listing++) {
      List<String> names = list(HEAD);
      if (names == null) {
        return null;
      }
      if (names.size() == 1) {
        return new Head(names, "");
      }
    }
    throw new IOException(HEAD + " is damaged: it must hold one file");
  }

  @Override
  public boolean swap(Head from, String to) throws IOException {
    if (from != null) {
      return rename(HEAD + "/" + from.steps.get(0), HEAD + "/" + to);
    }
    String prepared = OWN + "steps/" + to + ".head";
    write(prepared + "/" + to, new byte[0]);
    if (rename(prepared, HEAD)) {
      return true;
    }
    delete(prepared + "/" + to);
    delete(prepared);
    return false;
  }
}
