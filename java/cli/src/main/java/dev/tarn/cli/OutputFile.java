package dev.tarn.cli;

import dev.tarn.InvalidInputException;
import java.io.BufferedOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.util.UUID;

/** A file that appears whole or not at all. */
final class OutputFile {
  interface Content {
    void writeTo(OutputStream output) throws IOException;
  }

  private OutputFile() {}

  static void write(Path file, Content content) throws IOException {
    boolean exists = Files.exists(file);
    if (exists && !Files.isRegularFile(file)) {
      // A pipe or a device must not be replaced.
      writeInPlace(file, file, content);
      return;
    }
    Path target = exists ? file.toRealPath() : file;
    Path partial = target.resolveSibling(".tarn-" + UUID.randomUUID() + ".part");
    try {
      writeInPlace(partial, file, content);
      if (exists && Files.getFileAttributeView(target, PosixFileAttributeView.class) != null) {
        Files.setPosixFilePermissions(partial, Files.getPosixFilePermissions(target));
      }
      Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  private static void writeInPlace(Path file, Path named, Content content) throws IOException {
    if (!Files.isDirectory(file.toAbsolutePath().resolveSibling(""))) {
      throw new InvalidInputException(named + ": there is no such folder");
    }
    // Unlike a channel, this stream outlives an interrupt.
    try (var output = new BufferedOutputStream(new FileOutputStream(file.toFile()))) {
      content.writeTo(output);
    }
  }
}
