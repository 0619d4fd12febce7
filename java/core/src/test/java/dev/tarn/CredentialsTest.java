package dev.tarn;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tarn.testing.Jvms;
import dev.tarn.testing.MockService;
import dev.tarn.testing.MockService.Answer;
import dev.tarn.testing.MockService.Request;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each source of credentials, against mocks. The store is one too, which shows who has asked it.
 */
class CredentialsTest {
  private static final String URI = "s3://bucket/table";
  private static final String TEMPORARY_JSON =
      """
      {"Code": "Success", "Version": 1, "AccessKeyId": "vended", "SecretAccessKey": "vended-secret", "Token": "vended-token",
       "SessionToken": "vended-token", "Expiration": "2100-01-01T00:00:00Z"}""";
  private static final String TEMPORARY_XML =
      """
      <AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>vended</AccessKeyId>
      <SecretAccessKey>vended-secret</SecretAccessKey><SessionToken>vended-token</SessionToken>
      <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>""";

  @TempDir Path folder;
  private final Session session = Samples.newSession();
  private volatile Answer storeAnswer =
      new Answer(200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>");
  private final MockService store = new MockService(request -> storeAnswer);
  private final MockService issuer =
      new MockService(
          request ->
              new Answer(
                  200,
                  request.method().equals("POST")
                      ? TEMPORARY_XML
                      : request.target().endsWith("/") || request.target().endsWith("token")
                          ? "name"
                          : TEMPORARY_JSON));

  @AfterEach
  void close() {
    session.close();
    store.close();
    issuer.close();
  }

  /** Every address is a mock's and every file is the test's, whichever source is asked. */
  private Map<String, String> options(String... more) {
    var options =
        new HashMap<>(
            Map.of(
                "aws_endpoint",
                store.url(),
                "aws_endpoint_url_sts",
                issuer.url(),
                "aws_metadata_endpoint",
                issuer.url(),
                "aws_config_file",
                folder.resolve("config").toString(),
                "aws_shared_credentials_file",
                folder.resolve("credentials").toString(),
                "aws_ec2_metadata_disabled",
                "false",
                "aws_container_authorization_token",
                "keeps-the-environment-out"));
    for (int at = 0; at < more.length; at += 2) {
      options.put(more[at], more[at + 1]);
    }
    return options;
  }

  /** Returns the request that an open sends to the store. */
  private Request open(TableOptions options) {
    assertThatThrownBy(() -> session.open(URI, options)).isInstanceOf(TableNotFoundException.class);
    return store.requests().get(store.requests().size() - 1);
  }

  private void assertVended(String... more) {
    for (String library : List.of("object_store", "opendal")) {
      Request request = open(TableOptions.of(Samples.with(options(more), "library", library)));
      assertThat(request.header("Authorization")).contains("Credential=vended/");
      assertThat(request.header("x-amz-security-token")).isEqualTo("vended-token");
    }
  }

  @Test
  void aProfileGivesKeysOrAProgramThatDoesAndARegion() throws IOException {
    Files.writeString(
        folder.resolve("credentials"),
        "[default]\naws_access_key_id = plain\naws_secret_access_key = plain-secret\n");
    Path vended = Files.writeString(folder.resolve("vended.json"), TEMPORARY_JSON);
    Files.writeString(
        folder.resolve("config"),
        "[default]\nregion = eu-north-1\n[profile tool]\ncredential_process = cat "
            + vended
            + "\n");

    assertThat(open(TableOptions.of(options())).header("Authorization"))
        .contains("Credential=plain/", "/eu-north-1/");
    assertVended("aws_profile", "tool");
    assertThatThrownBy(() -> session.open(URI, options("aws_profile", "toool")))
        .hasMessageContaining("no AWS profile \"toool\"");
    assertThat(issuer.requests()).isEmpty();
  }

  @Test
  void aWebIdentityIsExchangedAndItsFailureFallsBackOnNothing() throws IOException {
    Path token = Files.writeString(folder.resolve("token"), "identity-token");
    assertVended(
        "aws_role_arn", "arn:aws:iam::1:role/r", "aws_web_identity_token_file", token.toString());
    assertThat(issuer.requests())
        .hasSize(2)
        .allMatch(request -> request.body().contains("WebIdentityToken=identity-token"));

    assertThatThrownBy(
            () ->
                session.open(
                    URI,
                    options("aws_role_arn", "arn", "aws_web_identity_token_file", token + "-gone")))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageContaining("no credentials from the web identity");
    assertThat(issuer.requests()).hasSize(2);
  }

  @Test
  void aContainerHasARole() {
    assertVended(
        "aws_container_credentials_full_uri",
        issuer.url() + "/role",
        "aws_container_authorization_token",
        "pod");
    assertThat(issuer.requests())
        .hasSize(2)
        .allMatch(request -> request.header("Authorization").equals("pod"));
  }

  @Test
  void instanceMetadataIsAskedLastAndOnlyIfItIsAllowed() {
    assertThatThrownBy(() -> session.open(URI, options("aws_ec2_metadata_disabled", "true")))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageContaining("instance metadata is disabled");
    assertThat(issuer.requests()).isEmpty();
    assertVended();
    assertThat(issuer.requests()).allMatch(request -> request.target().startsWith("/latest/"));
  }

  @Test
  void theEnvironmentGivesKeysOrRulesOutMetadata() throws Exception {
    for (String secret : List.of("from-the-environment", "")) {
      ProcessBuilder child =
          Jvms.command(CredentialsTest.class).redirectError(ProcessBuilder.Redirect.DISCARD);
      child.environment().keySet().removeIf(name -> name.startsWith("AWS_"));
      options(
              "aws_access_key_id",
              secret,
              "aws_secret_access_key",
              secret,
              "aws_ec2_metadata_disabled",
              "true")
          .forEach((name, value) -> child.environment().put(name.toUpperCase(Locale.ROOT), value));
      assertThat(new String(child.start().getInputStream().readAllBytes(), UTF_8))
          .contains(secret.isEmpty() ? "metadata is disabled" : "no table here");
    }
    assertThat(store.requests())
        .singleElement()
        .matches(request -> request.header("Authorization").contains("=from-the-environment/"));
    assertThat(issuer.requests()).isEmpty();
  }

  public static void main(String[] none) {
    System.out.println(catchThrowable(() -> Tarn.open(URI)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aProviderIsAskedOnceForAllThreadsAndAgainWhileItsKeysStillWork(String library) {
    AtomicInteger fetches = new AtomicInteger();
    var mayRenew = new CompletableFuture<Void>();
    CredentialsProvider provider =
        () -> {
          if (fetches.incrementAndGet() == 1) {
            return Credentials.keys("first", "secret", "token")
                .expiringAt(Instant.now().plusSeconds(8));
          }
          mayRenew.join();
          return Credentials.keys("second", "secret", null);
        };
    Supplier<String> signer =
        () ->
            open(TableOptions.of(options("library", library)).credentials(provider))
                .header("Authorization");

    Threads.race(12, thread -> assertThat(signer.get()).contains("=first/"));
    assertThat(fetches).hasValue(1);
    while (fetches.get() == 1) {
      assertThat(signer.get()).contains("=first/");
      LockSupport.parkNanos(50_000_000);
    }
    assertThat(signer.get()).contains("=first/");
    mayRenew.complete(null);
    assertThat(
            Stream.generate(signer)
                .dropWhile(signature -> signature.contains("=first/"))
                .findFirst()
                .orElseThrow())
        .contains("=second/");
    assertThat(List.of((long) fetches.get(), session.stats().storesBuilt()))
        .containsExactly(2L, 1L);
  }

  @Test
  void aProvidersFailureIsToldAndNotRememberedAndATokenServesOtherClouds() {
    AtomicInteger fetches = new AtomicInteger();
    CredentialsProvider provider =
        () -> {
          if (fetches.incrementAndGet() == 1) {
            throw new IOException("the vault is sealed");
          }
          return Credentials.bearerToken("vended-token");
        };
    TableOptions options =
        TableOptions.of(Map.of("google_base_url", store.url())).credentials(provider);

    assertThatThrownBy(() -> session.open("gs://bucket/table", options))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageContaining("the vault is sealed");
    assertThatThrownBy(() -> session.open("gs://bucket/table", options))
        .isInstanceOf(TableNotFoundException.class);
    assertThat(store.requests())
        .singleElement()
        .matches(request -> request.header("Authorization").equals("Bearer vended-token"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aRefusalIsNotRetriedSaysWhatIsWrongAndRepeatsNoSecret(String library) {
    Credentials credentials = Credentials.keys("key", "the-secret", "the-token");
    TableOptions options =
        TableOptions.of(options("library", library)).credentials(() -> credentials);

    storeAnswer =
        new Answer(
            403,
            "<Error><Code>AccessDenied</Code><Message>not for the-token or the-secret</Message></Error>");
    assertThatThrownBy(() -> session.open(URI, options))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageEndingWith("not for *** or ***");
    storeAnswer =
        new Answer(
            400,
            "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-3</Region></Error>");
    assertThatThrownBy(() -> session.open(URI, options))
        .hasMessageEndingWith("in the region eu-west-3; set aws_region to that");
    storeAnswer = new Answer(400, "<html><body>This is not S3</body></html>");
    assertThatThrownBy(() -> session.open(URI, options))
        .isInstanceOf(StorageException.class)
        .hasMessageNotContainingAny("<", ".rs");
    assertThat(store.requests()).hasSize(3);

    assertThatThrownBy(() -> session.open("s3://key:the-secret@bucket/table", options))
        .hasMessageStartingWith(URI + ": a table's URI");
    assertThat(credentials.toString()).doesNotContain("the-");
  }
}
