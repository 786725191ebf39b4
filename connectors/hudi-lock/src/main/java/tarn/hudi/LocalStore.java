package tarn.hudi;

import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Hadoop's own local file system renames by copying when it must, and adds checksum files. */
final class LocalStore extends FileStore {
  private final Path table;

  LocalStore(Path table) {
    this.table = table;
  }

  private static void sync(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path)) {
      channel.force(true);
    }
  }

  @Override
  List<String> list(String folder) throws IOException {
    try (Stream<Path> entries = Files.list(table.resolve(folder))) {
      return entries.map(entry -> entry.getFileName().toString()).collect(Collectors.toList());
    } catch (NoSuchFileException absent) {
      return null;
    }
  }

  @Override
  boolean rename(String from, String to) throws IOException {
    Path target = table.resolve(to);
    try {
      Files.move(table.resolve(from), target, StandardCopyOption.ATOMIC_MOVE);
    } catch (FileSystemException error) {
      if (error instanceof NoSuchFileException || Files.isDirectory(target)) {
        return false;
      }
      throw error;
    }
    sync(target.getParent());
    return true;
  }

  @Override
  public byte[] read(String file) throws IOException {
    try {
      return Files.readAllBytes(table.resolve(file));
    } catch (NoSuchFileException absent) {
      return null;
    }
  }

  @Override
  public void write(String file, byte[] bytes) throws IOException {
    Path path = table.resolve(file);
    Files.createDirectories(path.getParent());
    try (FileChannel channel =
        FileChannel.open(
            path,
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE,
            StandardOpenOption.TRUNCATE_EXISTING)) {
      Channels.newOutputStream(channel).write(bytes);
      channel.force(true);
    }
    sync(path.getParent());
  }

  @Override
  public void delete(String file) throws IOException {
    Files.deleteIfExists(table.resolve(file));
  }

  @Override
  public void publish(String staged, String target, boolean replaces) throws IOException {
    Path path = table.resolve(target);
    if (replaces && Files.exists(table.resolve(staged))) {
      Files.deleteIfExists(path.resolveSibling("." + path.getFileName() + ".crc"));
      rename(staged, target);
    } else if (!replaces) {
      try {
        Files.createLink(path, table.resolve(staged));
      } catch (FileAlreadyExistsException | NoSuchFileException done) {
        // Another has published it, but may not have synced its folder.
      }
    }
    if (Files.isDirectory(path.getParent())) {
      sync(path.getParent());
    }
  }
}
