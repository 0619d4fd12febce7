package dev.tarn.spark;

import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.ProcedureCatalog;
import org.apache.spark.sql.connector.catalog.procedures.UnboundProcedure;

/**
 * A catalog of the tables under one URI. Set {@code spark.sql.catalog.NAME} to this class, and
 * {@code spark.sql.catalog.NAME.warehouse} to the URI. Its other settings are storage options.
 */
public final class TarnCatalog extends Warehouse implements ProcedureCatalog {
  @Override
  public UnboundProcedure loadProcedure(Identifier name) {
    return Procedures.named(this, name);
  }
}
