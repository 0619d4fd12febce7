package dev.tarn;

import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.tarn.testing.Jvms;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** File systems that lack what a commit needs. A preloaded library makes the local disk one. */
@EnabledOnOs(OS.LINUX)
class MountTest {
  private static final String NO_HARD_LINKS =
      """
      #include <errno.h>
      int linkat() { errno = EPERM; return -1; }
      """;
  private static final String NO_SYNC_OF_VERSIONS =
      """
      #include <errno.h>
      #include <stdio.h>
      #include <string.h>
      #include <unistd.h>
      int fsync(int file) {
        char link[64], path[4096] = {0};
        sprintf(link, "/proc/self/fd/%d", file);
        readlink(link, path, sizeof path - 1);
        errno = EIO;
        return strstr(path, "/versions/") && !strchr(path, '#') ? -1 : 0;
      }
      """;

  @TempDir Path folder;

  @Test
  void aFileSystemWithoutHardLinksRefusesACommitAndSaysWhy() throws Exception {
    assertThat(appendWith(NO_HARD_LINKS))
        .contains("UnsupportedException", "needs hard links", "1 rows");
  }

  @Test
  void aCommitWhoseFolderCannotBeSyncedIsNotAcknowledged() throws Exception {
    assertThat(appendWith(NO_SYNC_OF_VERSIONS))
        .contains("CommitUnknownException", "could not be synced", "2 rows");
  }

  private String appendWith(String replacements) throws Exception {
    String table = folder.resolve("table").toString();
    try (Session session = Samples.newSession()) {
      Samples.create(session, table, Map.of(), 1);
    }
    String source = Files.writeString(folder.resolve("mount.c"), replacements).toString();
    String library = folder.resolve("mount.so").toString();
    Jvms.output(new ProcessBuilder("cc", "-shared", "-fPIC", "-o", library, source));
    ProcessBuilder child = Jvms.command(MountTest.class, table);
    child.environment().put("LD_PRELOAD", library);
    return Jvms.output(child);
  }

  public static void main(String[] arguments) {
    Table table = Tarn.open(arguments[0]);
    System.out.println(catchThrowable(() -> table.append(rows(1, 2))));
    System.out.println(table.scan().rows().toList().size() + " rows");
  }
}
