package dev.tarn.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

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

  /** Makes a copy out of hard links, for files that are never changed. */
  public static void link(Path source, Path target) {
    try (var paths = Files.walk(source)) {
      for (Path path : paths.filter(Files::isRegularFile).toList()) {
        Path link = target.resolve(source.relativize(path));
        Files.createDirectories(link.getParent());
        Files.createLink(link, path);
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
