package dev.tarn.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.S3Server;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Runs the command in this JVM, as if piped. */
abstract class Commands {
  record Outcome(int exitCode, String output, String errors) {}

  @TempDir Path folder;
  String uri;
  final List<String> storage = new ArrayList<>();

  @BeforeEach
  void pickUri() {
    uri = folder.resolve("table").toString();
  }

  void moveToS3() {
    uri = S3Server.newUri();
    S3Server.shared()
        .options()
        .forEach((name, value) -> storage.addAll(List.of("-o", name + "=" + value)));
  }

  Path file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  Outcome run(byte[] input, String line) {
    List<String> arguments = new ArrayList<>(List.of(line.replace("URI", uri).split(" ")));
    arguments.addAll(storage);
    var output = new ByteArrayOutputStream();
    var errors = new ByteArrayOutputStream();
    int exitCode =
        new Main(
                new Console(new ByteArrayInputStream(input), output, errors, Console.Terminal.NONE))
            .run(arguments.toArray(String[]::new));
    return new Outcome(exitCode, output.toString(UTF_8), errors.toString(UTF_8));
  }

  Outcome run(String line) {
    return run(new byte[0], line);
  }

  Outcome ingest(String lines) {
    return run(lines.getBytes(UTF_8), "ingest URI");
  }

  String outputOf(String line) {
    Outcome outcome = run(line);
    assertThat(outcome.exitCode()).as(outcome.errors()).isZero();
    return outcome.output();
  }

  Path parquet(String query) throws SQLException {
    Path file = folder.resolve(Integer.toHexString(query.hashCode()) + ".parquet");
    try (var duckDb = DriverManager.getConnection("jdbc:duckdb:");
        var statement = duckDb.createStatement()) {
      statement.execute("copy (" + query + ") to '" + file + "'");
    }
    return file;
  }
}
