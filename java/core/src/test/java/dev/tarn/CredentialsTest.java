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
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each source of credentials, against mocks. The store is one too, which shows who has asked it.
 */
class CredentialsTest {
  private static final String URI = "s3://bucket/table";
  private static final String ROLE = "arn:aws:iam::123456789012:role/reader";
  private static final String TEMPORARY_JSON =
      """
      {"Code": "Success", "Version": 1, "AccessKeyId": "vended_access_key", "SecretAccessKey": "vended-secret", "Token": "vended-token",
       "SessionToken": "vended-token", "Expiration": "2100-01-01T00:00:00Z"}""";
  private static final String TEMPORARY_XML =
      """
      <AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>vended_access_key</AccessKeyId>
      <SecretAccessKey>vended-secret</SecretAccessKey><SessionToken>vended-token</SessionToken>
      <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>""";

  @TempDir Path folder;
  private final Session session = Samples.newSession();
  private volatile Answer storeAnswer =
      new Answer(200, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>");
  private final MockService store = new MockService(this::serve);
  private final MockService issuer = new MockService(CredentialsTest::issue);

  /**
   * Stands in for the store, and for a proxy, which also gets what is meant for the token service.
   */
  private Answer serve(Request request) {
    if (request.target().startsWith(issuer.url() + "/")) {
      return issue(request);
    }
    return request.header("Authorization").contains("throttled")
        ? new Answer(503, "")
        : storeAnswer;
  }

  /** Stands in for the token service, and for the metadata of an instance and of a container. */
  private static Answer issue(Request request) {
    if (request.header("Authorization").contains("/sts/")) {
      return new Answer(200, TEMPORARY_XML.replace("WithWebIdentity", ""));
    } else if (request.method().equals("POST")) {
      return new Answer(200, TEMPORARY_XML);
    }
    boolean asksForName = request.target().endsWith("/") || request.target().endsWith("token");
    return new Answer(200, asksForName ? "name" : TEMPORARY_JSON);
  }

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
      assertThat(request.header("Authorization")).contains("Credential=vended_access_key/");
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
  void anIdentityThatIsMisspeltOrHalfGivenIsNeverReplacedByTheMachines() throws IOException {
    Files.writeString(
        folder.resolve("config"),
        """
        [profile production]
        region = eu-north-1
        [profile empty]
        [profile half]
        aws_secret_access_key = secret
        [profile orphan]
        role_arn = ROLE
        source_profile = prodution
        [profile circle]
        role_arn = ROLE
        source_profile = back
        [profile back]
        role_arn = ROLE
        source_profile = circle
        [profile nowhere]
        role_arn = ROLE
        credential_source = Ec2InstanceMetdata
        [profile broken]
        credential_process = false
        """
            .replace("ROLE", ROLE));

    for (String[] wrong :
        new String[][] {
          {"aws_profile", "prodution", "did you mean \"production\"?"},
          {"aws_profile", "empty", "neither credentials nor a region"},
          {"aws_profile", "default", "neither credentials nor a region"},
          {"aws_profile", "half", "needs both keys"},
          {"aws_profile", "orphan", "\"prodution\" does not exist"},
          {"aws_profile", "circle", "circle of source_profile"},
          {"aws_profile", "nowhere", "did you mean \"Ec2InstanceMetadata\"?"},
          {"aws_profile", "broken", "process failed"},
          {"aws_role_arn", ROLE, "needs aws_web_identity_token_file"},
          {"aws_web_identity_token_file", "token", "needs aws_role_arn"},
          {"aws_session_token", "a-token", "needs aws_access_key_id"}
        }) {
      assertThatThrownBy(
              () -> session.open(URI, options(wrong[0], wrong[1], "aws_region", "eu-west-1")))
          .hasMessageContaining(wrong[2]);
    }

    assertThat(issuer.requests()).isEmpty();
    assertThat(store.requests()).isEmpty();
    // As with AWS's own tools, a profile that only has settings leaves the identity to the machine.
    assertVended("aws_profile", "production");
  }

  @ParameterizedTest
  @CsvSource({
    "source_profile = keys, plain, 1",
    "source_profile = role, plain, 1",
    "source_profile = middle, plain, 2",
    "source_profile = tool, vended_access_key, 1",
    "source_profile = web, vended_access_key, 1",
    "credential_source = Ec2InstanceMetadata, vended_access_key, 1",
    "credential_source = EcsContainer, vended_access_key, 1"
  })
  void aProfileAssumesItsRoleFromEachKindOfSource(String source, String firstKey, int roles)
      throws IOException {
    Files.writeString(folder.resolve("vended.json"), TEMPORARY_JSON);
    Files.writeString(folder.resolve("token"), "identity-token");
    String keys = "aws_access_key_id = plain\naws_secret_access_key = plain-secret\n";
    Files.writeString(folder.resolve("credentials"), "[keys]\n" + keys + "[role]\n" + keys);
    Files.writeString(
        folder.resolve("config"),
        """
        [profile role]
        role_arn = %1$s
        external_id = outsider
        %2$s
        [profile middle]
        role_arn = %1$s
        source_profile = keys
        [profile tool]
        credential_process = cat %3$s/vended.json
        [profile web]
        role_arn = %1$s
        web_identity_token_file = %3$s/token
        """
            .formatted(ROLE, source, folder));
    var options =
        options(
            "aws_profile", "role", "aws_container_credentials_full_uri", issuer.url() + "/role");

    assertThat(open(TableOptions.of(options)).header("Authorization"))
        .contains("=vended_access_key/");

    List<Request> assumed =
        issuer.requests().stream()
            .filter(sent -> sent.header("Authorization").contains("/sts/"))
            .toList();
    assertThat(assumed)
        .hasSize(roles)
        .first()
        .matches(sent -> sent.header("Authorization").contains("=" + firstKey + "/"));
    assertThat(assumed)
        .last()
        .matches(sent -> (sent.target() + sent.body()).contains("ExternalId=outsider"));
  }

  @Test
  void aProfileTakesItsSourceFromTheEnvironmentAndReachesTheTokenServiceByItsProxy()
      throws Exception {
    Files.writeString(
        folder.resolve("config"),
        "[profile role]\nrole_arn = " + ROLE + "\ncredential_source = Environment\n");
    ProcessBuilder child =
        child(
            options(
                "aws_access_key_id", "ambient",
                "aws_secret_access_key", "ambient-secret",
                "http_proxy", store.url()),
            "role");

    assertThat(Jvms.output(child)).contains("no table here");

    assertThat(issuer.requests()).isEmpty();
    assertThat(store.requests())
        .first()
        .matches(sent -> sent.header("Authorization").contains("=ambient/"));
  }

  @Test
  void theTokenServiceIsReachedThroughTheStoresProxy() throws IOException {
    Path token = Files.writeString(folder.resolve("token"), "identity-token");

    assertVended(
        "aws_role_arn",
        ROLE,
        "aws_web_identity_token_file",
        token.toString(),
        "proxy_url",
        store.url());

    assertThat(issuer.requests()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"s3, object_store", "s3, opendal", "gs, object_store"})
  void aRequestThatIsRetriedGoesWithRenewedCredentials(String scheme, String library) {
    var fetches = new AtomicInteger();
    CredentialsProvider provider =
        () -> {
          String name = fetches.getAndIncrement() == 0 ? "throttled" : "renewed";
          return Credentials.keys(name, "secret", name).expiringAt(Instant.now().plusSeconds(2));
        };
    var options =
        options("library", library, "google_base_url", store.url(), "retry_timeout", "20s");

    assertThatThrownBy(
            () ->
                session.open(
                    scheme + "://bucket/table", TableOptions.of(options).credentials(provider)))
        .isInstanceOf(TableNotFoundException.class);

    assertThat(store.requests())
        .last()
        .matches(sent -> sent.header("Authorization").contains("renewed"));
  }

  @Test
  void aKindOfGoogleCredentialsThatIsNotSupportedSaysWhatToDo() throws IOException {
    Path file =
        Files.writeString(folder.resolve("google.json"), "{\"type\": \"external_account\"}");
    var options =
        Map.of("google_base_url", store.url(), "google_application_credentials", file.toString());

    assertThatThrownBy(() -> session.open("gs://bucket/table", options))
        .hasMessageContaining("such as external_account, give a CredentialsProvider");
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
          child(
              options(
                  "aws_access_key_id",
                  secret,
                  "aws_secret_access_key",
                  secret,
                  "aws_ec2_metadata_disabled",
                  "true"));
      assertThat(new String(child.start().getInputStream().readAllBytes(), UTF_8))
          .contains(secret.isEmpty() ? "metadata is disabled" : "no table here");
    }
    assertThat(store.requests())
        .singleElement()
        .matches(request -> request.header("Authorization").contains("=from-the-environment/"));
    assertThat(issuer.requests()).isEmpty();
  }

  /** Runs {@link #main} with these variables, in capitals, and no others for AWS or for a proxy. */
  private static ProcessBuilder child(Map<String, String> variables, String... arguments) {
    ProcessBuilder child =
        Jvms.command(CredentialsTest.class, arguments)
            .redirectError(ProcessBuilder.Redirect.DISCARD);
    child.environment().keySet().removeIf(name -> name.matches("(?i)AWS_.*|.*_PROXY"));
    variables.forEach(
        (name, value) -> child.environment().put(name.toUpperCase(Locale.ROOT), value));
    return child;
  }

  /** Takes a profile's name, or nothing. */
  public static void main(String[] profile) {
    Map<String, String> options =
        profile.length == 0 ? Map.of() : Map.of("aws_profile", profile[0]);
    System.out.println(catchThrowable(() -> Tarn.open(URI, options)));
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
