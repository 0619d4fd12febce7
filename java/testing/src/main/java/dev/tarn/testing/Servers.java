package dev.tarn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** Real servers other than {@link S3Server}. Each is empty where its program can't be installed. */
public final class Servers {
  public static final String CONTAINER = "tarn";

  static final String AZURE_ACCOUNT = "tests";
  private static final byte[] AZURE_KEY = "tarn-test-account-key".getBytes(UTF_8);

  private Servers() {}

  /**
   * Serves {@code folder/data} by a protocol that {@code rclone serve} knows. It needs a restart to
   * see what others have written, since it deadlocks if told not to cache its listings.
   */
  public static Optional<Server> rclone(Path folder, String protocol) throws IOException {
    String data = Files.createDirectories(folder.resolve("data")).toString();
    String[] all = {"serve", protocol, data, "--addr", "127.0.0.1:PORT", "--config", "/dev/null"};
    return Tools.fromCondaForge("rclone", "rclone")
        .map(program -> new Server(program, folder.resolve("log"), Map.of(), Server::listens, all));
  }

  public static Optional<Server> redis(Path folder, String password) {
    return Tools.fromCondaForge("redis-server", "redis-server")
        .map(
            program ->
                new Server(
                    program,
                    folder.resolve("log"),
                    Map.of(),
                    Server::listens,
                    "--bind",
                    "127.0.0.1",
                    "--port",
                    "PORT",
                    "--save",
                    "",
                    "--requirepass",
                    password));
  }

  /** It has the container {@link #CONTAINER}. Anyone may read a public one, without a signature. */
  public static Optional<Server> azurite(Path folder, boolean isPublic)
      throws IOException, InterruptedException, GeneralSecurityException {
    var accounts =
        Map.of(
            "AZURITE_ACCOUNTS",
            AZURE_ACCOUNT + ":" + Base64.getEncoder().encodeToString(AZURE_KEY));
    Optional<Server> server =
        Tools.fromNpm("azurite-blob", "azurite@3.35.0")
            .map(
                program ->
                    new Server(
                        program,
                        folder.resolve("log"),
                        accounts,
                        Server::listens,
                        "--blobHost",
                        "127.0.0.1",
                        "--blobPort",
                        "PORT",
                        "--inMemoryPersistence",
                        "--disableTelemetry",
                        "--skipApiVersionCheck",
                        "--silent"));
    if (server.isPresent()) {
      createContainer(server.get(), isPublic);
    }
    return server;
  }

  public static Map<String, String> azureOptions(Server azurite) {
    return azureOptions(azurite.port());
  }

  /** For Azurite, or a front before it, on this port. */
  public static Map<String, String> azureOptions(int port) {
    return Map.of(
        "azure_storage_endpoint",
        "http://127.0.0.1:" + port + "/" + AZURE_ACCOUNT,
        "azure_storage_account_name",
        AZURE_ACCOUNT,
        "azure_storage_account_key",
        Base64.getEncoder().encodeToString(AZURE_KEY));
  }

  private static void createContainer(Server azurite, boolean isPublic)
      throws IOException, InterruptedException, GeneralSecurityException {
    String date = DateTimeFormatter.RFC_1123_DATE_TIME.format(ZonedDateTime.now(ZoneOffset.UTC));
    String path = "/" + AZURE_ACCOUNT + "/" + CONTAINER;
    String signed =
        "PUT"
            + "\n".repeat(12)
            + (isPublic ? "x-ms-blob-public-access:container\n" : "")
            + "x-ms-date:"
            + date
            + "\n/"
            + AZURE_ACCOUNT
            + path
            + "\nrestype:container";
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(AZURE_KEY, "HmacSHA256"));
    String signature = Base64.getEncoder().encodeToString(mac.doFinal(signed.getBytes(UTF_8)));
    HttpRequest.Builder request =
        HttpRequest.newBuilder(
                URI.create("http://" + azurite.address() + path + "?restype=container"))
            .version(HttpClient.Version.HTTP_1_1)
            .headers(
                "x-ms-date", date, "Authorization", "SharedKey " + AZURE_ACCOUNT + ":" + signature)
            .PUT(HttpRequest.BodyPublishers.noBody());
    if (isPublic) {
      request.header("x-ms-blob-public-access", "container");
    }
    var answer =
        HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.ofString());
    if (answer.statusCode() != 201) {
      throw new IOException("Azurite made no container: " + answer.body());
    }
  }
}
