package dev.tarn.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds programs on the PATH, or else installs them. Each is empty if its installer is missing. */
public final class Tools {
  private static final Path FOLDER =
      Path.of(
          Objects.requireNonNullElse(
              System.getenv("TARN_TOOLS"), System.getProperty("user.home") + "/.cache/tarn/tools"));

  private Tools() {}

  public static Optional<Path> fromCondaForge(String program, String name) {
    Path home = FOLDER.resolve(program);
    return find(
        program,
        home.resolve("bin"),
        List.of("micromamba", "mamba", "conda"),
        "create",
        "--yes",
        "--prefix",
        home.toString(),
        "--override-channels",
        "--channel",
        "conda-forge",
        name);
  }

  static Optional<Path> fromNpm(String program, String name) {
    Path home = FOLDER.resolve(program);
    return find(
        program,
        home.resolve("node_modules/.bin"),
        List.of("npm"),
        "install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
        "--prefix",
        home.toString(),
        name);
  }

  static Optional<Path> fromCrates(String program, String name) {
    Path home = FOLDER.resolve(program);
    return find(
        program,
        home.resolve("bin"),
        List.of("cargo"),
        "install",
        "--debug",
        "--features",
        "binary",
        "--root",
        home.toString(),
        name);
  }

  private static synchronized Optional<Path> find(
      String program, Path bin, List<String> installers, String... arguments) {
    Optional<Path> found = onPath(program).findFirst();
    if (found.isPresent()) {
      return found;
    }
    Path installed = bin.resolve(program);
    try {
      Files.createDirectories(FOLDER);
      try (var lock =
          FileChannel.open(
              FOLDER.resolve(program + ".lock"),
              StandardOpenOption.CREATE,
              StandardOpenOption.WRITE)) {
        // Several test JVMs may get here at once.
        lock.lock();
        Optional<Path> installer = installers.stream().flatMap(Tools::onPath).findFirst();
        if (installer.isPresent() && !Files.exists(installed)) {
          install(installer.get(), arguments, FOLDER.resolve(program + ".log"));
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return Optional.of(installed).filter(Files::exists);
  }

  private static Stream<Path> onPath(String name) {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .map(folder -> Path.of(folder, name))
        .filter(Files::isExecutable);
  }

  private static void install(Path installer, String[] arguments, Path log) throws IOException {
    List<String> command = new ArrayList<>(List.of(arguments));
    command.add(0, installer.toString());
    Process process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(command + " failed:\n" + Files.readString(log));
    }
  }
}
