package dev.tarn.cli;

import dev.tarn.Table;
import dev.tarn.TableOptions;
import dev.tarn.Tarn;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** A command whose first argument is a table. */
abstract class TableCommand implements Callable<Integer> {
  @Parameters(
      index = "0",
      paramLabel = "URI",
      description = "The table: a path, or s3://BUCKET/PREFIX.")
  String uri;

  @Option(
      names = "-o",
      paramLabel = "KEY=VALUE",
      description = "A storage option, such as aws_endpoint=URL.")
  Map<String, String> storage = new LinkedHashMap<>();

  @Mixin Main.Help help;

  final Console console;
  int exitCode;

  TableCommand(Console console) {
    this.console = console;
  }

  abstract void run(Table table) throws IOException, InterruptedException;

  TableOptions options() {
    return TableOptions.of(storage);
  }

  Table open() {
    return Tarn.open(uri, options());
  }

  @Override
  public final Integer call() throws IOException, InterruptedException {
    try (Table table = open()) {
      run(table);
    } finally {
      console.output().flush();
    }
    return exitCode;
  }

  void printVersion(long version) {
    console.output().print(Map.of("version", version));
  }
}
