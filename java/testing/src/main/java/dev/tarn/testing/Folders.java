package dev.tarn.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Removes and copies local folders. */
public final class Folders {
  private Folders() {}

  /** Others may be adding or deleting files meanwhile, so what can't be deleted is left. */
  public static void delete(Path path) {
    File[] children = Files.isSymbolicLink(path) ? null : path.toFile().listFiles();
    if (children != null) {
      for (File child : children) {
        delete(child.toPath());
      }
    }
    path.toFile().delete();
  }

  /** Returns the files at any depth, sorted. */
  public static List<Path> files(Path folder) {
    try (var paths = Files.walk(folder)) {
      return paths.filter(Files::isRegularFile).sorted().toList();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  public static void copy(Path source, Path target) throws IOException {
    for (Path file : files(source)) {
      Path copy = target.resolve(source.relativize(file));
      Files.createDirectories(copy.getParent());
      Files.copy(file, copy);
    }
  }

  /** Makes a copy out of hard links, for files that are never changed. */
  public static void link(Path source, Path target) {
    try {
      for (Path path : files(source)) {
        Path link = target.resolve(source.relativize(path));
        Files.createDirectories(link.getParent());
        Files.createLink(link, path);
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
