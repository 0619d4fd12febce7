package dev.tarn.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tarn.InvalidInputException;
import dev.tarn.TarnException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The {@code tarn} command. */
@Command(
    name = "tarn",
    description = "Versioned, keyed tables of records, blobs and vectors.",
    mixinStandardHelpOptions = true,
    subcommands = {
      ImportCommand.class,
      IngestCommand.class,
      ChangeCommands.Merge.class,
      ChangeCommands.SetColumns.class,
      ChangeCommands.Delete.class,
      GetCommand.class,
      ScanCommand.class,
      SearchCommand.class,
      DescribeCommands.Count.class,
      DescribeCommands.Info.class,
      DescribeCommands.Files.class,
      ColumnCommands.class,
      IndexCommands.class,
      TagCommands.class,
      HistoryCommands.Versions.class,
      HistoryCommands.Restore.class,
      HistoryCommands.Copy.class,
      HistoryCommands.Drop.class,
      MaintenanceCommands.Maintain.class,
      MaintenanceCommands.MergeWal.class,
      MaintenanceCommands.Compact.class,
      MaintenanceCommands.Cleanup.class,
      MaintenanceCommands.Prewarm.class,
      MaintenanceCommands.Verify.class,
      MaintenanceCommands.SetAside.class
    },
    versionProvider = Main.Release.class,
    exitCodeListHeading = "%nExit codes:%n",
    exitCodeList = {
      "0:done",
      "1:a key was not found",
      "2:bad arguments or input",
      "3:any other failure"
    })
public final class Main {
  static final int KEY_MISSING = 1;
  private static final int BAD_INPUT = 2;
  static final int FAILED = 3;

  final Console console;

  private Main(Console console) {
    this.console = console;
  }

  public static void main(String[] arguments) {
    // Unlike System.out, this stream reports a full disk or a closed pipe.
    var output = new FileOutputStream(FileDescriptor.out);
    System.exit(run(System.in, output, System.err, arguments));
  }

  static int run(InputStream input, OutputStream output, OutputStream errors, String... arguments) {
    Console console =
        new Console(input, new JsonOutput(output), new PrintWriter(errors, true, UTF_8));
    return new CommandLine(new Main(console))
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setExpandAtFiles(false)
        .setOut(new PrintWriter(output, true, UTF_8))
        .setErr(console.errors())
        .setExecutionExceptionHandler(
            (failure, command, parsed) -> report(failure, console.errors()))
        .execute(arguments);
  }

  private static int report(Exception failure, PrintWriter errors) {
    Throwable cause =
        failure instanceof UncheckedIOException unchecked ? unchecked.getCause() : failure;
    if (!(cause instanceof TarnException || cause instanceof IOException)) {
      failure.printStackTrace(errors);
    } else if (!"Broken pipe".equals(cause.getMessage())) {
      errors.println("tarn: " + cause.getMessage());
    }
    return cause instanceof InvalidInputException ? BAD_INPUT : FAILED;
  }

  /** Help alone, since {@code --version} means a table's version in a subcommand. */
  static final class Help {
    @CommandLine.Option(
        names = {"-h", "--help"},
        usageHelp = true,
        description = "Show this help.")
    boolean isWanted;
  }

  static final class Release implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      return new String[] {"tarn " + Main.class.getPackage().getImplementationVersion()};
    }
  }
}
