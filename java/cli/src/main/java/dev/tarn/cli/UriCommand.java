package dev.tarn.cli;

import dev.tarn.Changes;
import dev.tarn.Row;
import dev.tarn.Session;
import dev.tarn.TableOptions;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** A command whose first argument is a table's place. */
abstract class UriCommand implements Callable<Integer> {
  @Parameters(
      index = "0",
      paramLabel = "URI",
      description = "The table: a path, or a URI such as s3://BUCKET/PREFIX.")
  String uri;

  @Option(
      names = "-o",
      paramLabel = "KEY=VALUE",
      description = "A storage option, such as aws_endpoint=URL.")
  Map<String, String> storage = new LinkedHashMap<>();

  @Mixin Main.Help help;

  @Spec CommandSpec spec;

  int exitCode;

  /** Its own, since closing it waits for the second cache. */
  @SuppressWarnings("NullAway.Init")
  Session session;

  abstract void run() throws IOException, InterruptedException;

  Console console() {
    return ((Main) spec.root().userObject()).console;
  }

  TableOptions options() {
    return TableOptions.of(storage);
  }

  @Override
  public final Integer call() throws IOException, InterruptedException {
    try (Session own = Session.builder().build()) {
      session = own;
      run();
    } finally {
      console().output().flush();
    }
    return exitCode;
  }

  void printVersion(long version) {
    print(Map.of("version", version));
  }

  void print(Changes changes) {
    print(
        Row.builder()
            .set("version", changes.version())
            .set("inserted", changes.inserted())
            .set("updated", changes.updated())
            .set("deleted", changes.deleted()));
  }

  void print(Row.Builder result) {
    print(result.build());
  }

  void print(Object result) {
    console().output().print(result);
  }
}
