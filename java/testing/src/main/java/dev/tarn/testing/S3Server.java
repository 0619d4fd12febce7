package dev.tarn.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A real S3 server on loopback, with one bucket. */
public final class S3Server implements AutoCloseable {
  public static final String BUCKET = "tarn";

  private static final String ACCESS_KEY = "tarn-test";
  private static final String SECRET_KEY = "tarn-test-secret";
  private static final Duration MAX_START = Duration.ofMinutes(1);

  private static @Nullable S3Server shared;

  private final S3Program program;
  private final int port;
  private final Process process;

  private S3Server(Path folder) throws IOException, InterruptedException {
    program = S3Program.findOrInstall();
    try (var probe = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      port = probe.getLocalPort();
    }
    Path data = folder.resolve("data");
    Files.createDirectories(data.resolve(BUCKET));
    Path log = folder.resolve("server.log");
    var builder =
        new ProcessBuilder(command(data)).redirectErrorStream(true).redirectOutput(log.toFile());
    builder
        .environment()
        .putAll(
            Map.of(
                "MINIO_ROOT_USER",
                ACCESS_KEY,
                "MINIO_ROOT_PASSWORD",
                SECRET_KEY,
                "MINIO_UPDATE",
                "off",
                "MINIO_CALLHOME_ENABLE",
                "off",
                "MINIO_BROWSER",
                "off"));
    process = builder.start();
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));

    for (Instant deadline = Instant.now().plus(MAX_START); !isReady(); Thread.sleep(50)) {
      if (!process.isAlive() || Instant.now().isAfter(deadline)) {
        throw new IOException("the S3 server did not start:\n" + Files.readString(log));
      }
    }
  }

  /**
   * Starts a server that keeps its objects in {@code folder}. It ends with the JVM at the latest.
   */
  public static S3Server start(Path folder) {
    try {
      return new S3Server(folder);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    } catch (InterruptedException interrupt) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException(interrupt);
    }
  }

  /** Returns this JVM's server, which starts empty. */
  public static synchronized S3Server shared() {
    if (shared == null) {
      Path folder = Path.of("build", "s3").toAbsolutePath();
      Folders.delete(folder);
      shared = start(folder);
    }
    return shared;
  }

  /**
   * Returns the options that reach a server of this kind on a port. Nothing is left to the
   * environment.
   */
  public static Map<String, String> options(int port) {
    return Map.of(
        "aws_endpoint",
        "http://127.0.0.1:" + port,
        "aws_access_key_id",
        ACCESS_KEY,
        "aws_secret_access_key",
        SECRET_KEY,
        "aws_region",
        "us-east-1",
        "allow_http",
        "true");
  }

  public static String newUri() {
    return "s3://" + BUCKET + "/" + UUID.randomUUID();
  }

  public Map<String, String> options() {
    return options(port);
  }

  public int port() {
    return port;
  }

  public boolean hasAtomicCreate() {
    return program.isMinio();
  }

  /**
   * A version check is one listing. Those of s3s-fs have no ETags, so there it reads the manifest
   * too.
   */
  public int tripsToCheckVersion() {
    return program.isMinio() ? 1 : 2;
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  private List<String> command(Path data) {
    String path = program.path().toString();
    return program.isMinio()
        ? List.of(path, "server", "--quiet", "--address", "127.0.0.1:" + port, data.toString())
        : List.of(
            path,
            "--host",
            "127.0.0.1",
            "--port",
            port + "",
            "--access-key",
            ACCESS_KEY,
            "--secret-key",
            SECRET_KEY,
            data.toString());
  }

  private boolean isReady() {
    try {
      var check =
          (HttpURLConnection)
              URI.create("http://127.0.0.1:" + port + "/minio/health/cluster")
                  .toURL()
                  .openConnection();
      return check.getResponseCode() == 200 || !program.isMinio();
    } catch (IOException notListening) {
      return false;
    }
  }
}
