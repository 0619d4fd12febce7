package dev.tarn.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.Row;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

/** What the command tells people. */
class HelpTest extends Commands {
  private static CommandLine tarn() {
    return new Main(
            new Console(
                InputStream.nullInputStream(), System.out, System.err, Console.Terminal.NONE))
        .commandLine();
  }

  private static Stream<CommandLine> leaves(CommandLine command) {
    return command.getSubcommands().isEmpty()
        ? Stream.of(command)
        : command.getSubcommands().values().stream().flatMap(HelpTest::leaves);
  }

  @Test
  void everyCommandHasExamplesThatParse() {
    assertThat(leaves(tarn()))
        .allSatisfy(
            command -> {
              String name = command.getCommandSpec().qualifiedName();
              List<String> examples =
                  outputOf(name.substring(5) + " --help")
                      .lines()
                      .dropWhile(line -> !line.equals("Examples:"))
                      .skip(1)
                      .toList();
              assertThat(examples)
                  .isNotEmpty()
                  .allSatisfy(
                      example -> {
                        assertThat(example).contains(name);
                        String arguments =
                            example
                                .substring(example.indexOf(name) + 5)
                                .replaceFirst(" < .*|\\)$", "");
                        tarn()
                            .parseArgs(
                                Pattern.compile("\"[^\"]*\"|\\S+")
                                    .matcher(arguments)
                                    .results()
                                    .map(word -> word.group().replace("\"", ""))
                                    .toArray(String[]::new));
                      });
            });
  }

  @Test
  void theManualHasEveryCommandAndExitCode() throws IOException {
    String page = Files.readString(Path.of("../../docs/cli.md"));

    assertThat(page)
        .contains(tarn().getSubcommands().keySet())
        .contains(
            Arrays.stream(ExitCode.values())
                .map(code -> "| " + code.number + " | " + code.meaning + " |")
                .toList());
  }

  @Test
  void aMistakeGetsAHintAndNoStackTraceUnlessAsked() {
    assertThat(run("scan URI --colums a"))
        .matches(
            outcome ->
                outcome.exitCode() == 2 && outcome.errors().contains("Did you mean --columns?"));
    assertThat(run("index").errors()).contains("Usage: tarn index", "optimize");
    assertThat(run("info URI").errors()).hasLineCount(1);
    assertThat(run("info URI --stack-trace").errors()).contains("at dev.tarn.Session.open");
  }

  @Test
  void infoShowsAMetricAndAnIndexThatAnOverwriteTook() throws IOException {
    String importRows = "import URI " + file("a.csv", "id,v\n1,\"[0.5,1]\"\n2,\"[1,3]\"");
    outputOf(importRows);
    outputOf("column metric URI v cosine");
    outputOf("index create URI v");
    outputOf(importRows + " --mode overwrite");

    assertThat(outputOf("info URI"))
        .contains("\"indexes\":[],\"missing_indexes\":[\"v\"],\"metrics\":{\"v\":\"cosine\"}");
    assertThat(outputOf("info URI --format table"))
        .contains(
            "vector(2), by cosine", "v: missing since an overwrite", "rebuild the index of v");
    assertThat(outputOf("maintain URI")).contains("\"indexes_optimized\":[\"v\"]");
    assertThat(outputOf("info URI --format table")).contains("v: ivf_rq, cosine");
  }

  @Test
  void infoSaysWhatIsDue() throws IOException {
    outputOf(
        "import URI "
            + file("a.csv", "id,v\n1,\"[0.5,1]\"\n2,\"[1,2]\"\n3,\"[2,2]\"")
            + " --key id");
    outputOf("index create URI v");
    assertThat(outputOf("info URI"))
        .contains("\"maintenance_due\":[]", "{\"name\":\"v\",\"type\":\"vector(2)\"");
    outputOf("update URI --set v=v --where id=1");
    ingest("{\"id\": 4}");

    assertThat(outputOf("info URI --format table"))
        .contains(
            "rows         4\n",
            "with 1 deleted row\n",
            "id  int64, the key",
            "1 row in 1 generation",
            "covers 50% of the rows",
            "due: merge the WAL, compact, optimize the index of v");
    outputOf("maintain URI");
    assertThat(outputOf("info URI --format table")).contains("covers 100%", "none is due");
  }

  @Test
  void aTableFitsItsTerminalAndNeverCutsANumber() throws IOException {
    var screen = new StringWriter();
    Results table = new TableResults(screen, 36);
    table.add(
        Row.builder().set("n", Long.MAX_VALUE).set("text", "one\ntwo three four five").build());
    table.add(Row.builder().set("n", 1).set("text", "漢字".repeat(9)).build());
    table.finish();

    assertThat(screen.toString().lines())
        .containsExactly(
            "n                    text",
            "───────────────────  ───────────────",
            "9223372036854775807  one\\ntwo three…",
            "                  1  漢字漢字漢字漢…");
  }
}
