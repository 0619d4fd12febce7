//! The macros that turn `declaration.rs` into code. A struct is its fields in order. An enum is one byte, the place
//! of its variant in the declaration, and then that variant's fields.

/// Makes `CALLS`. A call's code is its place in the declaration.
macro_rules! calls {
    ($(
        fn $module:ident::$function:ident($($argument:ident: $type:ty),*) $(on $receiver:ident)? -> $result:ty;
    )*) => {
        pub const CALLS: &[super::Call] = &[$(
            |_handle, request| Box::pin(async move {
                let mut _request = super::Reader(&request);
                $(let $argument: $type = super::Decode::decode(&mut _request)?;)*
                let result: $result =
                    $module::$function($(crate::handles::get::<$receiver>(_handle)?,)? $($argument),*).await?;
                super::Reply::of(result)
            }),
        )*];
    };
}

/// Implements `Decode`.
macro_rules! arguments {
    ($($keyword:ident $name:ident $(<$lifetime:lifetime>)? $(= $($java:ident).+)? { $($body:tt)* })*) => {$(
        impl<'a> super::Decode<'a> for $name$(<$lifetime>)? {
            fn decode(request: &mut super::Reader<'a>) -> Result<Self> {
                arguments!(@$keyword request $($body)*)
            }
        }
    )*};
    (@struct $request:ident $($field:ident: $type:ty),* $(,)?) => {
        Ok(Self { $($field: <$type as super::Decode>::decode($request)?),* })
    };
    (@enum $request:ident $($variant:ident $(($($field:ident: $type:ty),*))?),* $(,)?) => {{
        enum Code { $($variant),* }
        match $request.byte()? {
            $(code if code == Code::$variant as u8 => {
                Ok(Self::$variant $(($(<$type as super::Decode>::decode($request)?),*))?)
            })*
            _ => Err(super::malformed()),
        }
    }};
}

/// Implements `Encode`.
macro_rules! results {
    ($($keyword:ident $name:ident $(= $($java:ident).+)? { $($body:tt)* })*) => {$(
        impl super::Encode for $name {
            fn encode(self, reply: &mut super::Reply) -> Result<()> {
                results!(@$keyword self reply $($body)*);
                Ok(())
            }
        }
    )*};
    (@struct $value:ident $reply:ident $($field:ident: $type:ty),* $(,)?) => {
        let Self { $($field),* } = $value;
        $(<$type as super::Encode>::encode($field, $reply)?;)*
    };
    (@enum $value:ident $reply:ident $($variant:ident $(($($field:ident: $type:ty),*))?),* $(,)?) => {
        enum Code { $($variant),* }
        match $value {
            $(Self::$variant $(($($field),*))? => {
                $reply.byte(Code::$variant as u8);
                $($(<$type as super::Encode>::encode($field, $reply)?;)*)?
            })*
        }
    };
}

pub(super) use {arguments, calls, results};
