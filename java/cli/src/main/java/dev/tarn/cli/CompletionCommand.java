package dev.tarn.cli;

import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = "completion",
    description = "Print a script that completes commands in bash and zsh.",
    footer = "source <(tarn completion)")
final class CompletionCommand implements Callable<Integer> {
  /** Values are taken in any case, and shown in small letters everywhere else. */
  private static final Pattern CHOICES = Pattern.compile("(?<=_option_args=)\\(.*\\)");

  @Spec CommandSpec spec;

  @Override
  public Integer call() {
    String script = AutoComplete.bash("tarn", spec.root().commandLine());
    spec.commandLine()
        .getOut()
        .append(
            CHOICES.matcher(script).replaceAll(choices -> choices.group().toLowerCase(Locale.ROOT)))
        .flush();
    return ExitCode.DONE.number;
  }
}
