package tarn.hudi;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileAlreadyExistsException;
import org.apache.hadoop.fs.FileContext;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;

/** Hadoop's client makes each rename happen at most once, across a failover too. */
final class HdfsStore extends FileStore {
  private static FileContext context;

  private final Path table;
  private final FileSystem files;

  HdfsStore(Path table, Configuration hadoop) throws IOException {
    this.files = table.getFileSystem(hadoop);
    this.table = files.makeQualified(table);
  }

  private Path path(String file) {
    return new Path(table, file);
  }

  // FileSystem's own rename cannot replace, and moves a folder into one that exists.
  private static synchronized FileContext contextOf(FileSystem files) throws IOException {
    // It cannot be closed, so one is kept.
    if (context == null
        || !files
            .getUri()
            .getAuthority()
            .equals(context.getWorkingDirectory().toUri().getAuthority())) {
      context = FileContext.getFileContext(files.getUri(), files.getConf());
    }
    return context;
  }

  private boolean move(String from, String to, Options.Rename option) throws IOException {
    try {
      contextOf(files).rename(path(from), path(to), option);
      return true;
    } catch (FileNotFoundException | FileAlreadyExistsException lost) {
      return false;
    }
  }

  @Override
  List<String> list(String folder) throws IOException {
    try {
      return Arrays.stream(files.listStatus(path(folder)))
          .map(entry -> entry.getPath().getName())
          .collect(Collectors.toList());
    } catch (FileNotFoundException absent) {
      return null;
    }
  }

  @Override
  boolean rename(String from, String to) throws IOException {
    return move(from, to, Options.Rename.NONE);
  }

  @Override
  public byte[] read(String file) throws IOException {
    try (InputStream in = files.open(path(file))) {
      return Streams.readAll(in);
    } catch (FileNotFoundException absent) {
      return null;
    }
  }

  @Override
  public void write(String file, byte[] bytes) throws IOException {
    try (OutputStream out = files.create(path(file))) {
      out.write(bytes);
    }
  }

  @Override
  public void delete(String file) throws IOException {
    files.delete(path(file), false);
  }

  @Override
  public void publish(String staged, String target, boolean replaces) throws IOException {
    move(staged, target, replaces ? Options.Rename.OVERWRITE : Options.Rename.NONE);
  }
}
