"""Draws the things that help the player: ways up, ways out, and pickups."""

THINGS = {
    "ladder": """
        .KeDK......KeDK.
        .KeDKKKKKKKKeDK.
        .KeeeeeeeeeeeDK.
        .KeDDDDDDDDDDDK.
        .KeDKKKKKKKKeDK.
        .KeDK......KeDK.
        .KeDK......KeDK.
        .KeDK......KeDK. """
    * 2,
    "vine": """
        .......KgK......
        ..KKK..KgK......
        .KGGGK.KgK......
        .KGGgGKgK.......
        ..KKKgggK..KKK..
        .....KKgK.KGGGK.
        .......KgKGgGGK.
        .......KgggKKK.. """
    * 2,
    "plank": """
        KKKKKKKKKKKKKKKK
        eeeeeeedeeeeeeed
        DmDDDDDdDDDDDmDd
        DDDddDDdDDddDDDd
        KKKKKKKKKKKKKKKK
        ..KdK......KdK..
        ...K........K...""",
    "rope": """
        KKKKKKKKKKKKKKKK
        eeDeeeDeeeDeeeDe
        KKKKKKKKKKKKKKKK"""
    + "\n................" * 11,
    "cloud": """
        .mmmmmmmmmmmmmm.
        mWWWWWWWWWWWWWWm
        WWWWWWWWWWWWWWWW
        WWWWWWWWWWWWWWWW
        MWWWMMWWWWMMWWWM
        mMMMmmMWWMmmMMMm
        .mmm..mMMm..mmm.
        .......mm.......""",
    "spring": """
        KKKKKKKKKKKKKKKK
        KRWWRRRRRRRRRRrK
        KRRRRRRRRRRRRrrK
        KKKKKKKKKKKKKKKK
        ...KWMMMMMKK....
        ....KKKmmMMMK...
        ...KWMMMMMKK....
        ..KWMmmKKK......
        ...KKMMMMMMMK...
        .....KKKKmmMMK..
        ...KWMMMMMMKK...
        ....KKKmmmK.....
        KKKKKKKKKKKKKKKK
        KTTTTTTTTTTTTTSK
        KSSSSSSSSSSSSStK
        KKKKKKKKKKKKKKKK""",
    "stairs": """
        KKKKKKKKKKKKKKKK
        KWWWKKKKKKKKKKKK
        KMMMKKKKKKKKKKKK
        KMMMKMMMKKKKKKKK
        KMMMKmmmKKKKKKKK
        KMMMKmmmKKKKKKKK
        KMMMKmmmKTTTKKKK
        KMMMKmmmKSSSKKKK
        KMMMKmmmKSSSKKKK
        KMMMKmmmKSSSKSSK
        KMMMKmmmKSSSKttK
        KMMMKmmmKSSSKttK
        KMMMKmmmKSSSKttK
        KMMMKmmmKSSSKttK
        KmmmKSSSKtttKttK
        KKKKKKKKKKKKKKKK""",
    "gate": "KKKKKKKKKKKKKKKK KTTTTTTTTTTTTTTK KKKKKKKKKKKKKKKK "
    + "KTK.KTK..KTK.KTK " * 4
    + "KTKKKTKKKKTKKKTK KTTTTTTYYTTTTTTK KTKKKTKYYKTKKKTK "
    + "KTK.KTKKKKTK.KTK "
    + "KTK.KTK..KTK.KTK " * 4
    + ".K...K....K...K.",
    "heart": """
        ................
        ................
        ................
        ...KKK....KKK...
        ..KRRRK..KRRRK..
        .KRWWRRKKRRRRrK.
        .KRWRRRRRRRRRrK.
        .KRRRRRRRRRRRrK.
        ..KRRRRRRRRRrK..
        ...KRRRRRRRrK...
        ....KRRRRRrK....
        .....KRRRrK.....
        ......KrrK......
        .......KK.......""",
    "star": """
        ................
        .......KK.......
        ......KYYK......
        ......KWYK......
        .....KYWYyK.....
        .KKKKKYYYyKKKKK.
        .KYWWYYYYYYYYyK.
        ..KYYYYYYYYYyK..
        ...KYYYYYYYyK...
        ....KYYYYYyK....
        ...KYYYYYYYyK...
        ...KYYyKKyYyK...
        ..KYyyK..KyyyK..
        ..KKKK....KKKK..""",
}
