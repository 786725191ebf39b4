package tarn.hudi;

import java.io.IOException;
import java.nio.file.Paths;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;

/** One table's files, by paths relative to it, and its commit head. */
interface Store {
  String OWN = ".hoodie/.tarn/";

  /** The head as it was read. */
  final class Head {
    /** Newest first. A file system keeps only that one. */
    final List<String> steps;

    final String version;

    Head(List<String> steps, String version) {
      this.steps = steps;
      this.version = version;
    }
  }

  static Store open(String table, Configuration hadoop) throws IOException {
    Path path = new Path(table);
    String scheme = path.getFileSystem(hadoop).makeQualified(path).toUri().getScheme();
    if (scheme.equals("file")) {
      return new LocalStore(Paths.get(path.toUri().getPath()));
    }
    if (scheme.equals("hdfs")) {
      return new HdfsStore(path, hadoop);
    }
    if (scheme.equals("s3") || scheme.equals("s3a")) {
      return new S3Store(path, hadoop);
    }
    throw new IllegalArgumentException(
        "tarn's lock works on a local disk, HDFS and S3, and not at " + table);
  }

  /** Null if there is none yet. */
  Head head() throws IOException;

  /**
   * Returns false only if it has not happened and never will. {@code from} is null to create it.
   */
  boolean swap(Head from, String to) throws IOException;

  /** Null if it is absent. */
  byte[] read(String file) throws IOException;

  /** Durable when it returns. */
  void write(String file, byte[] bytes) throws IOException;

  void delete(String file) throws IOException;

  /** Gives a staged file its name, durably. Does nothing if it is gone, as it is once published. */
  void publish(String staged, String target, boolean replaces) throws IOException;
}
