package dev.tarn.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A real S3 server on loopback, with one bucket. */
public final class S3Server implements AutoCloseable {
  public static final String BUCKET = "tarn";

  private static final String ACCESS_KEY = "tarn-test";
  private static final String SECRET_KEY = "tarn-test-secret";

  private static @Nullable S3Server shared;

  private final boolean isMinio;
  private final Server server;

  private S3Server(Path folder) throws IOException {
    String data = Files.createDirectories(folder.resolve("data").resolve(BUCKET)).getParent() + "";
    Path log = folder.resolve("server.log");
    Optional<Path> minio = Tools.fromCondaForge("minio", "minio-server");
    isMinio = minio.isPresent();
    if (minio.isPresent()) {
      var environment =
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
              "off");
      server =
          new Server(
              minio.get(),
              log,
              environment,
              S3Server::isHealthy,
              "server",
              "--quiet",
              "--address",
              "127.0.0.1:PORT",
              data);
      return;
    }
    System.err.println(
        "WARNING: no MinIO, so S3 is s3s-fs, which has no atomic create. TESTS OF RACING COMMITS ARE SKIPPED.");
    Path fallback = Tools.fromCrates("s3s-fs", "s3s-fs@0.14.1").orElseThrow();
    server =
        new Server(
            fallback,
            log,
            Map.of(),
            Server::listens,
            "--host",
            "127.0.0.1",
            "--port",
            "PORT",
            "--access-key",
            ACCESS_KEY,
            "--secret-key",
            SECRET_KEY,
            data);
  }

  /**
   * Starts a server that keeps its objects in {@code folder}. It ends with the JVM at the latest.
   */
  public static S3Server start(Path folder) {
    try {
      return new S3Server(folder);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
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
   * environment, and as at AWS, a first write takes no probe.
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
        "true",
        "trust_create_if_absent",
        "true");
  }

  public static String newUri() {
    return "s3://" + BUCKET + "/" + UUID.randomUUID();
  }

  public Map<String, String> options() {
    return options(port());
  }

  public int port() {
    return server.port();
  }

  /** Kills it, and starts it again on the same port and objects. */
  public void restart() throws IOException {
    server.restart();
  }

  public boolean hasAtomicCreate() {
    return isMinio;
  }

  /**
   * A version check is one listing. Those of s3s-fs have no ETags, so there it reads the manifest
   * too.
   */
  public int tripsToCheckVersion() {
    return isMinio ? 1 : 2;
  }

  @Override
  public void close() {
    server.close();
  }

  private static boolean isHealthy(int port) {
    try {
      var check =
          (HttpURLConnection)
              URI.create("http://127.0.0.1:" + port + "/minio/health/cluster")
                  .toURL()
                  .openConnection();
      return check.getResponseCode() == 200;
    } catch (IOException notListening) {
      return false;
    }
  }
}
