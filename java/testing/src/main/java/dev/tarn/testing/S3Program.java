package dev.tarn.testing;

import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An S3 server's executable: MinIO from the PATH or from conda-forge, or else s3s-fs from
 * crates.io.
 */
record S3Program(Path path, boolean isMinio) {
  private static final Path TOOLS =
      Path.of(
          Objects.requireNonNullElse(
              System.getenv("TARN_TOOLS"), System.getProperty("user.home") + "/.cache/tarn/tools"));

  static S3Program findOrInstall() throws IOException, InterruptedException {
    Optional<Path> minio = onPath("minio");
    if (minio.isPresent()) {
      return new S3Program(minio.get(), true);
    }
    Files.createDirectories(TOOLS);
    try (var lock =
        FileChannel.open(
            TOOLS.resolve("s3.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
      // Several test JVMs may get here at once.
      lock.lock();
      return install();
    }
  }

  private static S3Program install() throws IOException, InterruptedException {
    Path minio = TOOLS.resolve("minio/bin/minio");
    Optional<Path> conda =
        Stream.of("micromamba", "mamba", "conda")
            .flatMap(name -> onPath(name).stream())
            .findFirst();
    if (conda.isPresent() && !Files.exists(minio)) {
      run(
          conda.get() + "",
          "create",
          "--yes",
          "--prefix",
          TOOLS.resolve("minio") + "",
          "--override-channels",
          "--channel",
          "conda-forge",
          "minio-server");
    }
    if (Files.exists(minio)) {
      return new S3Program(minio, true);
    }
    Path fallback = TOOLS.resolve("s3s-fs/bin/s3s-fs");
    if (!Files.exists(fallback)) {
      run(
          "cargo",
          "install",
          "--debug",
          "--features",
          "binary",
          "--root",
          TOOLS.resolve("s3s-fs") + "",
          "s3s-fs@0.14.1");
    }
    System.err.println(
        "WARNING: no MinIO, so S3 is s3s-fs, which has no atomic create. TESTS OF RACING COMMITS"
            + " ARE SKIPPED.");
    return new S3Program(fallback, false);
  }

  private static Optional<Path> onPath(String name) {
    return Arrays.stream(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1))
        .map(folder -> Path.of(folder, name))
        .filter(Files::isExecutable)
        .findFirst();
  }

  private static void run(String... command) throws IOException, InterruptedException {
    Path log = TOOLS.resolve("install.log");
    if (new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start()
            .waitFor()
        != 0) {
      throw new IOException(List.of(command) + " failed:\n" + Files.readString(log));
    }
  }
}
