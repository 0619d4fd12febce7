package dev.tarn;

import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Server;
import java.io.IOException;
import org.junit.jupiter.api.AfterEach;

/**
 * Gives a test a session that reaches S3 through a front, and another that stands for a second
 * process.
 */
abstract class OnS3 {
  final S3Server server = S3Server.shared();
  final S3Front front = new S3Front(server.port());
  final String uri = S3Server.newUri();
  final Session session = Samples.newSession();
  final Session otherSession = Samples.newSession();

  /** Makes the table in the other session. */
  Table createElsewhere(long rows) {
    return Samples.create(otherSession, uri, server.options(), rows);
  }

  TableOptions options() {
    return TableOptions.of(front.options());
  }

  Table open() {
    return session.open(uri, options());
  }

  @AfterEach
  void closeSessions() throws IOException {
    session.close();
    otherSession.close();
    front.close();
  }
}
