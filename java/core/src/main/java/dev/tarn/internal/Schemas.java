package dev.tarn.internal;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;

/** Schemas cross as IPC messages, by calls that Spark 3.5's Arrow 12 has too. */
public final class Schemas {
  private Schemas() {}

  public static Schema read(byte[] message) {
    try (var channel = new ReadChannel(Channels.newChannel(new ByteArrayInputStream(message)))) {
      return MessageSerializer.deserializeSchema(channel);
    } catch (IOException unreadable) {
      throw new UncheckedIOException(unreadable);
    }
  }

  public static byte[] write(Schema schema) {
    var message = new ByteArrayOutputStream();
    try (var channel = new WriteChannel(Channels.newChannel(message))) {
      MessageSerializer.serialize(channel, schema);
    } catch (IOException unwritable) {
      throw new UncheckedIOException(unwritable);
    }
    return message.toByteArray();
  }
}
