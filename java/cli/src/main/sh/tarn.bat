@echo off
rem Runs the tarn command. JAVA_HOME picks the JVM, and TARN_JAVA_OPTS adds options to it.
setlocal
set "TARN_JAVA=java"
if defined JAVA_HOME set "TARN_JAVA=%JAVA_HOME%\bin\java"
"%TARN_JAVA%" --enable-native-access=ALL-UNNAMED -XX:+UseSerialGC %TARN_JAVA_OPTS% -cp "%~dp0..\lib\*" dev.tarn.cli.Main %*
